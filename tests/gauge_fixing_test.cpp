// Gauge fixing, against the gauge condition on the reference links. These run on any number of ranks.
#include "dirac/gauge/gauge_fixing.hpp"

#include <gmock/gmock.h>

#include "dirac/gauge/heatbath.hpp"
#include "runtime/error.hpp"
#include "tests/support/lattice_fixture.hpp"

namespace invert::test {
namespace {

using GaugeFixingTest = ExecutorTest;
INVERT_ON_EACH_TRANSPORT(GaugeFixingTest);

reference::Gauge gather_gauge(LatticeFixture& fixture) {
  reference::Gauge global = fixture.get_links();
  std::ranges::fill(global.links, reference::Su3::Zero());
  const Geometry& geometry = fixture.get_geometry();
  for (int index = 0; const Link& u : download_links(fixture.get_gauge())) {
    const std::int64_t site = geometry.get_global_index(from_lexicographic(index / kDims, geometry.get_local_extent()));
    reference::Su3& link = global(static_cast<int>(site), index++ % kDims);
    for (int i = 0; i < Link::kSize; ++i) link(i / kColours, i % kColours) = {u[i].re, u[i].im};
  }
  get_world().sum({reinterpret_cast<double*>(global.links.data()), global.links.size() * 2 * Link::kSize});
  return global;
}

// The mean of tr[(div A)^2] / 3 on each time slice.
Eigen::VectorXd compute_slice_divergences(const reference::Gauge& u, int direction_count) {
  const reference::Lattice& lattice = u.lattice;
  Eigen::VectorXd sums = Eigen::VectorXd::Zero(lattice.extent[kTime]);
  for (int site = 0; site < lattice.get_volume(); ++site) {
    reference::Su3 difference = reference::Su3::Zero();
    for (int mu = 0; mu < direction_count; ++mu) difference += u(site, mu) - u(lattice.shifted(site, mu, -1), mu);
    reference::Su3 divergence = (difference - difference.adjoint()) / 2;
    divergence -= divergence.trace() / 3.0 * reference::Su3::Identity();
    sums[lattice.point(site)[kTime]] += divergence.squaredNorm();
  }
  return sums * lattice.extent[kTime] / (3.0 * lattice.get_volume());
}

// All ranks along `dimension`, on a lattice that any number up to four divides.
std::pair<Coord, Coord> make_extent_and_grid(int dimension) {
  Coord extent{4, 4, 4, 4};
  Coord grid{1, 1, 1, 1};
  grid[dimension] = get_world().size();
  extent[dimension] = std::max(4, 2 * grid[dimension]);
  return {extent, grid};
}

TEST_P(GaugeFixingTest, ReachesTheGaugeConditionByAGaugeTransformation) {
  for (const auto& [kind, dimension] :
       {std::pair{GaugeFixing::kCoulomb, 0}, {GaugeFixing::kCoulomb, kTime}, {GaugeFixing::kLandau, kTime}}) {
    SCOPED_TRACE(testing::Message() << to_string(kind) << ", ranks along " << dimension);
    const auto [extent, grid] = make_extent_and_grid(dimension);
    LatticeFixture fixture(get_executor(), reference::unit_gauge(extent), {grid, 2, get_transport()});
    for (int sweep = 0; sweep < 5; ++sweep) run_heatbath_sweep(fixture.get_gauge(), 6.0, 1, sweep);
    const double plaquette = fixture.get_gauge().measure_observables().plaquette;

    const GaugeFixingReport report = fix_gauge(fixture.get_gauge(), {kind}).value_or(GaugeFixingReport{});
    const reference::Gauge fixed = gather_gauge(fixture);
    const Eigen::VectorXd divergences = compute_slice_divergences(fixed, kind == GaugeFixing::kCoulomb ? 3 : 4);
    const double divergence =
        kind == GaugeFixing::kCoulomb ? divergences.maxCoeff<Eigen::PropagateNaN>() : divergences.mean();
    EXPECT_LT(divergence, 1e-14);
    EXPECT_NEAR(report.divergence / divergence, 1, 1e-3);
    EXPECT_GT(report.link_trace, 0.8);
    EXPECT_NEAR(reference::plaquette(fixed), plaquette, 1e-13);
    EXPECT_NEAR(fixture.get_gauge().measure_observables().plaquette, plaquette, 1e-13);  // which reads the halos
    EXPECT_TRUE(fixture.get_gauge().measure_observables().is_compressible);
  }
}

TEST_P(GaugeFixingTest, KeepsAnOpenBoundary) {
  const auto [extent, grid] = make_extent_and_grid(kTime);
  const reference::Gauge links = reference::make_open(reference::random_gauge(extent, 1));
  LatticeFixture fixture(get_executor(), links, {grid, 0, get_transport()});
  fix_gauge(fixture.get_gauge(), {GaugeFixing::kLandau, 1e-10});
  const reference::Gauge fixed = gather_gauge(fixture);
  EXPECT_LT(compute_slice_divergences(fixed, kDims).mean(), 1e-10);
  EXPECT_TRUE(fixed.links == reference::make_open(fixed).links);
  EXPECT_NEAR(reference::plaquette(fixed), reference::plaquette(links), 1e-13);
}

TEST_P(GaugeFixingTest, LeavesTheLinksAfterAFailureOrCancellation) {
  const auto [extent, grid] = make_extent_and_grid(1);
  LatticeFixture fixture(get_executor(), reference::random_gauge(extent, 2), {grid, 0, get_transport()});
  EXPECT_THAT([&] { fix_gauge(fixture.get_gauge(), {.max_sweeps = 23}); },
              testing::ThrowsMessage<CollectiveError>(testing::HasSubstr("after 23 sweeps")));
  int call_count = 0;
  EXPECT_FALSE(fix_gauge(fixture.get_gauge(), {}, [&](double /*fraction*/) { return ++call_count < 2; }));
  EXPECT_THROW(fix_gauge(fixture.get_gauge(), {.tolerance = 0}), UsageError);
  EXPECT_THROW(fix_gauge(fixture.get_gauge(), {.max_sweeps = 0}), UsageError);
  EXPECT_TRUE(gather_gauge(fixture).links == fixture.get_links().links);
}

}  // namespace
}  // namespace invert::test
