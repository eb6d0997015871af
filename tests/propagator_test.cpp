// Sources, time-slice accuracy and correlators, verified with the reference. These run on any number of ranks.
#include "measure/propagator_solver.hpp"

#include <gmock/gmock.h>

#include <utility>

#include "measure/correlators.hpp"
#include "measure/slice_kernels.hpp"
#include "runtime/error.hpp"
#include "tests/support/lattice_fixture.hpp"
#include "tests/support/reference_correlators.hpp"

namespace invert::test {
namespace {

using reference::Action;
using reference::gamma_structure;
using reference::point_fermion;
using reference::Propagator;

class Propagators : public ExecutorTest {
 protected:
  // The ranks are distributed over x and t; y and z have halos with the rank itself.
  LatticeFixture make_fixture(reference::Gauge links, int partition = 6) {
    const int x_rank_count = get_world().size() % 2 == 0 ? 2 : 1;
    return {get_executor(),
            std::move(links),
            {{x_rank_count, 1, 1, get_world().size() / x_rank_count}, partition, get_transport()}};
  }

  static Propagator make_source_fermions(LatticeFixture& fixture, const Source& source, std::uint64_t key = 0) {
    Field b = fixture.make_field(kSpinColours);
    SourceField(source, fixture.get_gauge(), key).fill(b, 0);
    return fixture.gather(b);
  }

  static TimeSlicePropagator make_time_slices(LatticeFixture& fixture, const Propagator& fermions, MemorySpace space) {
    const Geometry& geometry = fixture.get_geometry();
    const Field field = fixture.scatter(fermions);
    TimeSlicePropagator slices(fixture.get_lattice(), geometry.get_local_extent()[kTime], space);
    for (int t = 0; t < geometry.get_local_extent()[kTime]; ++t) {
      fixture.get_context().run(TransferSlice{geometry, t, field.get_parity_views(), slices[t], false},
                                geometry.get_slice_volume(), kSpinColours);
    }
    return slices;
  }
};
INVERT_ON_EACH_TRANSPORT(Propagators);

using Correlators = Propagators;
INSTANTIATE_TEST_SUITE_P(, Correlators, testing::Values("simd16", "simd32", "cpu_direct", "cuda_direct"),
                         [](const auto& test) { return test.param; });

constexpr Coord kExtent{4, 2, 6, 12};
constexpr reference::Lattice kLattice{kExtent};

Eigen::VectorXcd get_row(const Correlator& correlator, const std::array<std::size_t, 5>& position) {
  std::size_t index = 0;
  for (std::size_t axis = 0; axis < position.size(); ++axis) index = index * correlator.shape[axis] + position[axis];
  const std::size_t nt = correlator.shape.back();
  return Eigen::Map<const Eigen::VectorXcd>(&correlator.values.at(index * nt), static_cast<Eigen::Index>(nt));
}

TEST_P(Propagators, AGaussianSourceIsTheSmearedPoint) {
  for (const int partition : {0, 7}) {
    LatticeFixture fixture = make_fixture(reference::random_gauge(kExtent, 1), partition);
    const Propagator fermions = make_source_fermions(fixture, {Source::kGauss, {3, 1, 0, 7}, {1.5, 5}});
    for (const int c : {0, 7}) {
      EXPECT_LT(compute_relative_error(fermions[c],
                                       smeared(fixture.get_links(), 1.5, 5, point_fermion(kLattice, {3, 1, 0, 7}, c))),
                1e-14);
    }
  }
}

TEST_P(Correlators, WallAndNoiseFillOneSliceOfOneComponent) {
  LatticeFixture fixture = make_fixture(reference::unit_gauge(kExtent));
  constexpr std::string_view kReleasedSigns = "----+-+----+--+-++-+--++-+--+-+----+++++-+++++-+";
  const Source z2{Source::kZ2, {0, 0, 0, 9}};
  const Propagator wall = make_source_fermions(fixture, {Source::kWall, {0, 0, 0, 9}});
  const Propagator noise = make_source_fermions(fixture, z2, 5);
  for (int c = 0; c < kSpinColours; ++c) {
    Fermion ones = Fermion::Zero(wall[c].size());
    Fermion signs = ones;
    for (int site = 0; site < kLattice.get_volume(); ++site) {
      if (kLattice.point(site)[kTime] != 9) continue;
      ones[kSpinColours * site + c] = 1;
      signs[kSpinColours * site + c] = kReleasedSigns[site % kReleasedSigns.size()] == '+' ? 1 : -1;
    }
    EXPECT_TRUE(wall[c] == ones);
    EXPECT_TRUE(noise[c] == signs);
  }
  EXPECT_LT(std::abs(noise[0].sum()), 3 * noise[0].norm());
  EXPECT_FALSE(make_source_fermions(fixture, z2, 6)[0] == noise[0]);
  EXPECT_FALSE(make_source_fermions(fixture, {.kind = Source::kZ2, .position = z2.position, .hit = 1}, 5)[0] ==
               noise[0]);
}

TEST_P(Correlators, MatchTheReferenceContractions) {
  const reference::Lattice lattice{{4, 2, 4, 2 * std::max(2, get_world().size())}};
  LatticeFixture fixture = make_fixture(reference::random_gauge(lattice.extent, 2));
  std::array<Propagator, 2> quarks;
  std::vector<TimeSlicePropagator> slices;
  for (unsigned seed = 0; Propagator& quark : quarks) {
    for (int c = 0; c < kSpinColours; ++c) quark.push_back(random_fermion(lattice, ++seed));
    slices.push_back(make_time_slices(fixture, quark, slices.empty() ? MemorySpace::kDevice : MemorySpace::kPinned));
  }
  const Source source{.position = {3, 1, 2, 3}};
  const Measurements measurements{{{}, {1.2, 3}}, {{0, 0, 0}, {1, 0, -1}, {-1, 1, 2}}};
  const std::vector<Correlator> all =
      contract(fixture.get_gauge(), std::array{&std::as_const(slices)[0], &std::as_const(slices)[1]}, source,
               measurements, true)
          .correlators;
  if (!get_world().is_root()) return;

  for (std::size_t sink = 0; sink < 2; ++sink) {
    const std::size_t other = 1 - sink;
    const auto expect = [&](std::size_t group, std::size_t channel, const reference::Density& density, double sign) {
      for (std::size_t p = 0; p < measurements.momenta.size(); ++p) {
        EXPECT_LT(compute_relative_error(get_row(all[group], {sink, sink, other, channel, p}),
                                         project(lattice, density, source.position, measurements.momenta[p], sign)),
                  1e-12)
            << all[group].name << " " << channel << ", sink " << sink << ", momentum " << p;
      }
    };
    for (int n = 0; n < kGammaStructures; ++n) {
      expect(0, n, reference::meson(quarks[sink], quarks[other], gamma_structure(n), gamma_structure(n)), 1);
    }
    for (int mu = 0; mu < kDims; ++mu) {
      const reference::Spin axial = reference::gamma(mu) * gamma_structure(kGamma5);
      expect(1, mu, reference::meson(quarks[sink], quarks[other], axial, gamma_structure(kGamma5)), 1);
      expect(2, mu, reference::meson(quarks[sink], quarks[other], gamma_structure(kGamma5), axial), 1);
    }
    expect(3, 0, reference::nucleon(quarks[sink], quarks[other], 1), -1);
    expect(3, 1, reference::nucleon(quarks[sink], quarks[other], -1), -1);
    for (Propagator& quark : quarks) {
      for (Fermion& fermion : quark) fermion = smeared(fixture.get_links(), 1.2, 3, fermion);
    }
  }
}

// A free quark at rest falls by 1 + m a slice, and the wall source picks it out.
TEST_P(Correlators, HaveTheFreeMasses) {
  constexpr double kMass = 0.5;
  constexpr std::size_t kT = 5;
  LatticeFixture fixture = make_fixture(reference::unit_gauge({4, 2, 2, 96}), 0);
  WilsonMatrix matrix(fixture.get_gauge(), make_wilson_parameters({.mass = kMass}));
  const Source source{Source::kWall, {0, 0, 0, 93}};
  const TimeSlicePropagator slices(fixture.get_lattice(), fixture.get_geometry().get_local_extent()[kTime]);
  ASSERT_TRUE(PropagatorSolver(matrix, with_batch_size(make_solver_parameters(Precision::kSingle), 5))
                  .solve({source, fixture.get_gauge(), 0}, &slices)
                  .solve.is_converged());
  const std::vector<Correlator> all =
      contract(fixture.get_gauge(), std::array{&slices}, source, {{{}}, {{0, 0, 0}}}, true).correlators;

  const double quark = std::pow(1 + kMass, -1.0 - kT);
  const double pion = 16 * 6 * quark * quark;  // 16 sites, and the trace of (1 + g_t) / 2 over spin and colour
  const auto value = [&](std::size_t group, std::size_t channel) {
    return get_row(all[group], {0, 0, 0, channel, 0})[kT];
  };
  EXPECT_LT(std::abs(value(0, kGamma5) / pion - 1.0), 1e-7);
  EXPECT_LT(std::abs(value(0, 1) / pion - 1.0), 1e-7);  // the vector meson
  EXPECT_LT(std::abs(value(1, kTime) / pion + 1.0), 1e-7);
  EXPECT_LT(std::abs(value(3, 0) / (16 * 36 * std::pow(quark, 3)) - 1.0), 1e-7);
  EXPECT_LT(std::abs(value(3, 1) / value(3, 0)), 1e-7);
}

// The rounding error of the hopping expansion is relative to each site, so it is accurate on every time slice.
Fermion sum_hopping_expansion(const reference::Gauge& links, const Action& action, const Fermion& b, int order) {
  Fermion x = 0 * b;
  for (int n = 0; n < order; ++n) x += (b - reference::apply(links, action, x)) / (4 + action.mass);
  return x;
}

TEST_P(Correlators, AreAccurateOnEveryTimeSliceBeyondTheRangeOfFloat) {
  const reference::Lattice lattice{{4, 2, 2, get_world().size() == 3 ? 132 : 128}};
  LatticeFixture fixture = make_fixture(reference::random_gauge(lattice.extent, 3), 0);
  const Fermion b = point_fermion(lattice, {1, 0, 1, 37}, 4);
  for (const Action& action : {Action{.mass = 2}, Action{.mass = 6, .csw = 1.2}}) {
    const Fermion expected = get_world().is_root() ? sum_hopping_expansion(fixture.get_links(), action, b, 110) : b;
    for (const Precision sloppy : kPrecisions) {
      SolverParameters parameters = make_solver_parameters(sloppy);
      if (sloppy == Precision::kSingle) parameters.method = Method::kBicgstab;
      const Fermion x = fixture.solve_and_check(action, parameters, {b}).x[0];
      const Eigen::Index slice = x.size() / lattice.extent[kTime];
      for (int t = 0; t < lattice.extent[kTime] && fixture.get_context().get_ranks().is_root(); ++t) {
        ASSERT_LT(compute_relative_error(x.segment(t * slice, slice), expected.segment(t * slice, slice)), 5e-7)
            << "t = " << t;
      }
      EXPECT_LT(x.segment(101 * slice, slice).norm(), 1e-38);
    }
  }
}

TEST(TimeSliceCriterion, EndsAnRhsThatCannotBeResolved) {
  const auto get_final_status = [](const std::vector<SliceNorm>& slices) {
    TimeSliceCriterion criterion(1e-10);
    for (int refinement = 0; refinement < 9; ++refinement) criterion.select_action(slices);
    return std::get<SolveStatus>(criterion.select_action(slices));
  };
  EXPECT_EQ(get_final_status({{1, 1e-20}, {1e-40, 1e-60}}), SolveStatus::kConverged);
  EXPECT_EQ(get_final_status({{1, 1e-20}, {1e-40, 1e-50}}), SolveStatus::kStagnated);
  EXPECT_EQ(get_final_status({{1, 1e-20}, {0, 0}}), SolveStatus::kUnderflow);
  EXPECT_NE(get_final_status({{1, 1e-20}, {1, std::nan("")}}), SolveStatus::kConverged);
}

TEST_P(Correlators, ThatAreNotFiniteAreAnError) {
  LatticeFixture fixture = make_fixture(reference::unit_gauge(kExtent));
  Propagator quark(kSpinColours);
  for (unsigned seed = 0; Fermion& fermion : quark) fermion = random_fermion(kLattice, ++seed);
  const auto check = [&] {
    const TimeSlicePropagator slices = make_time_slices(fixture, quark, MemorySpace::kDevice);
    check_finite(contract(fixture.get_gauge(), std::array{&slices}, {}, {{{}}, {{0, 0, 0}}}, true));
  };
  EXPECT_NO_THROW(check());
  for (Fermion& fermion : quark) fermion *= 1e120;  // only the nucleon overflows
  EXPECT_THAT(check, testing::ThrowsMessage<CollectiveError>(testing::HasSubstr("nucleon holds a NaN or an infinity")));
}

}  // namespace
}  // namespace invert::test
