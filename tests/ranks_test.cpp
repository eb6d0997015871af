// The library on all ranks of the job, with the lattice split along each direction in turn and along several at once.
#include "comms/text.hpp"
#include "dirac/gauge/heatbath.hpp"
#include "measure/source_field.hpp"
#include "tests/support/lattice_fixture.hpp"

namespace invert::test {
namespace {

using reference::Action;
using reference::point_fermion;
using reference::random_fermion;
using reference::random_gauge;

using Ranks = ExecutorTest;
INVERT_ON_EACH_TRANSPORT(Ranks);

Coord get_global_extent(Coord local, const Coord& grid) {
  for (int mu = 0; mu < kDims; ++mu) local[mu] *= grid[mu];
  return local;
}

TEST_P(Ranks, OperatorMatchesTheReferenceOnEveryGrid) {
  const Action clover{.csw = 1.3};
  for (const Coord& grid : list_factorisations(get_world().size())) {
    for (const Coord& local : {Coord{2, 2, 2, 2}, Coord{2, 2, 8, 8}, Coord{6, 4, 4, 4}}) {
      SCOPED_TRACE(format_extent(local) + " on " + format_extent(grid));
      LatticeFixture fixture(get_executor(), random_gauge(get_global_extent(local, grid), 1),
                             {grid, 0, get_transport()});
      const Fermion psi = random_fermion(fixture.get_links().lattice, 2);
      const Fermion expected = reference::apply(fixture.get_links(), clover, psi);
      EXPECT_NEAR(fixture.get_gauge().measure_observables().plaquette, plaquette(fixture.get_links()), 1e-15);
      for (const Precision precision : kPrecisions) {
        EXPECT_LT(compute_relative_error(fixture.apply(clover, {precision, kTwoRowLink}, {psi})[0], expected),
                  get_rounding_error(precision));
      }
    }
  }
}

// A GPU's staged halos use the host proxy in half precision, and the copy engine in double precision.
TEST_P(Ranks, OperatorMatchesTheReferenceWithLargeHalos) {
  const Coord grid{1, 1, get_world().size(), 1};
  LatticeFixture fixture(get_executor(), random_gauge(get_global_extent({8, 8, 8, 8}, grid), 1),
                         {grid, 6, get_transport()});
  const Fermion psi = random_fermion(fixture.get_links().lattice, 2);
  const Fermion expected = reference::apply(fixture.get_links(), {}, psi);
  for (const Precision precision : {Precision::kHalf, Precision::kDouble}) {
    const std::vector inputs(get_executor()->get_device().is_gpu() ? kMaxRhsCount : 2, psi);
    for (const Fermion& result : fixture.apply({}, {precision, kFullLink}, inputs)) {
      EXPECT_LT(compute_relative_error(result, expected), get_rounding_error(precision));
    }
  }
}

TEST_P(Ranks, SolverConvergesOnEveryGrid) {
  for (const Coord& grid : list_factorisations(get_world().size())) {
    SCOPED_TRACE(format_extent(grid));
    LatticeFixture fixture(get_executor(), random_gauge(get_global_extent({4, 2, 4, 2}, grid), 3),
                           {grid, 15, get_transport()});
    const reference::Lattice& lattice = fixture.get_links().lattice;
    fixture.solve_and_check({.csw = 1.1}, make_solver_parameters(Precision::kHalf),
                            {random_fermion(lattice, 4), point_fermion(lattice, {}, 1)});
  }
}

TEST_P(Ranks, TimeIsAntiperiodicAcrossRanks) {
  const Coord grid{1, 1, 1, get_world().size()};
  LatticeFixture fixture(get_executor(), random_gauge(get_global_extent({4, 4, 4, 2}, grid), 5),
                         {grid, 0, get_transport()});
  const reference::Lattice& lattice = fixture.get_links().lattice;
  const std::vector b{point_fermion(lattice, {0, 0, 0, 0}, 0),
                      point_fermion(lattice, {0, 0, 0, lattice.extent[kTime] - 1}, 11)};
  for (const int reals : {kFullLink, kTwoRowLink})
    fixture.solve_and_check({.time_phase = -1}, make_solver_parameters(Precision::kHalf, reals), b);
}

TEST_P(Ranks, GeneratedFieldsAreBitwiseIdenticalOnEveryGrid) {
  const auto generate_fields = [&](Lattice& lattice) {
    GaugeField gauge(lattice);
    gauge.set_random(6);
    for (int sweep = 0; sweep < 2; ++sweep) run_heatbath_sweep(gauge, 5.7, 6, sweep);
    Field noise(make_spinor_descriptor(lattice, kAllSites, Precision::kDouble, 1));
    SourceField(Source::make_noise(2), gauge, 6).fill(noise, 1);
    return std::pair(download_links(gauge), download_values(noise));
  };
  constexpr Coord kLocal{2, 4, 2, 2};
  for (const Coord& grid : list_factorisations(get_world().size())) {
    const Coord global = get_global_extent(kLocal, grid);
    Context serial_context(get_executor(), get_world().split(get_world().get_rank()), decompose({.global = global}, 1));
    Context context = make_context(decompose({.global = global, .grid = grid}, get_world().size()));
    Lattice serial_lattice(serial_context, global);
    Lattice lattice(context, kLocal);
    const auto [all_links, all_noise] = generate_fields(serial_lattice);
    const auto [links, noise] = generate_fields(lattice);
    int mismatch_count = 0;
    for (int site = 0; site < lattice.get_geometry().get_volume(); ++site) {
      const std::int64_t n = lattice.get_geometry().get_global_index(from_lexicographic(site, kLocal));
      for (int mu = 0; mu < kDims; ++mu)
        mismatch_count += norm2(links[site * kDims + mu] + -1.0 * all_links[n * kDims + mu]) == 0 ? 0 : 1;
      const auto actual = Fermion::Map(&noise[std::size_t{kSpinColours} * site], kSpinColours);
      mismatch_count += actual == Fermion::Map(&all_noise[kSpinColours * n], kSpinColours) && actual.norm() > 0 ? 0 : 1;
    }
    EXPECT_EQ(mismatch_count, 0) << format_extent(grid);
  }
}

}  // namespace
}  // namespace invert::test
