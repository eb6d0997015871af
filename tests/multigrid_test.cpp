// Multigrid through the public library, and the choice of its levels.
#include <gmock/gmock.h>

#include <random>

#include "api/invert.hpp"
#include "comms/text.hpp"
#include "solver/multigrid/plan.hpp"
#include "tests/support/lattice_fixture.hpp"

namespace invert::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Values = std::vector<std::complex<double>>;

constexpr Coord kLightExtent{8, 8, 8, 8};
constexpr double kLightKappa = 0.156;  // the critical value at beta 6.0 is 0.157

// Half of the usual test vectors on smaller aggregates, for speed.
SolverOptions make_multigrid_options() {
  return {.method = Method::kMultigrid,
          .multigrid = {.blocks = {{0, {4, 4, 2, 2}}}, .vector_counts = {{0, 12}, {1, 16}}}};
}

class MultigridSolve : public testing::TestWithParam<api::TargetKind> {
 protected:
  struct Result {
    Values x;
    SolveReport report;

    int get_iterations() const { return report.rhs.at(0).iterations; }
  };

  void SetUp() override {
    if (const DeviceQueryResult gpus = query_devices(); GetParam() == api::TargetKind::kCuda && gpus.count == 0)
      GTEST_SKIP() << gpus.error_message;
  }

  static api::GaugeField make_gauge(const Coord& extent = kLightExtent) {
    api::GaugeField gauge(api::Lattice(api::Context({.target = GetParam()}), extent));
    gauge.set_unit();
    return gauge;
  }

  static api::GaugeField thermalise(api::GaugeField gauge, std::uint64_t seed = 1) {
    gauge.set_unit();
    for (int sweep = 0; sweep < 15; ++sweep) gauge.run_heatbath_sweep(6.0, seed, sweep);
    return gauge;
  }

  // For a point source of size `scale`.
  static Result solve(api::Solver& solver, const Coord& extent = kLightExtent, double scale = 1,
                      const api::SolveOptions& options = {}) {
    Values b(kSpinColours * compute_volume(extent));
    b[0] = scale;
    Result result{b};
    result.report = solver.solve(b, result.x, options);
    return result;
  }

  static double compute_error(const Values& actual, const Values& expected) {
    using View = Eigen::Map<const Fermion>;
    return compute_relative_error(View(actual.data(), std::ssize(actual)), View(expected.data(), std::ssize(expected)));
  }
};
INSTANTIATE_TEST_SUITE_P(, MultigridSolve, testing::Values(api::TargetKind::kCpu, api::TargetKind::kCuda),
                         [](const auto& test) { return test.param == api::TargetKind::kCpu ? "cpu" : "cuda"; });

TEST_P(MultigridSolve, DefaultsTakeFewIterationsNearTheCriticalMass) {
  const api::GaugeField gauge = thermalise(make_gauge());
  for (const WilsonParameters& wilson : {WilsonParameters{kLightKappa}, WilsonParameters{0.1345, 1.769}}) {
    api::Solver multigrid(gauge, wilson, {.method = Method::kMultigrid});
    api::Solver cg(gauge, wilson, {.method = Method::kCg});
    const Result result = solve(multigrid);
    EXPECT_TRUE(result.report.is_converged());
    EXPECT_EQ(result.report.final_method, Method::kMultigrid);
    EXPECT_LE(result.get_iterations(), 26) << "csw " << wilson.csw;
    EXPECT_LT(compute_error(result.x, solve(cg).x), 1e-8);
  }
}

TEST_P(MultigridSolve, MassesABAShareOneSetUp) {
  const api::GaugeField gauge = thermalise(make_gauge());
  constexpr double kCsw = 1.769;
  api::Solver solver(gauge, {0.134, kCsw}, make_multigrid_options());
  const Result first = solve(solver);
  EXPECT_GT(first.report.setup_seconds, 0);
  EXPECT_EQ(solve(solver).report.setup_seconds, 0);

  solver.set_kappa(0.128);
  api::Solver fresh(gauge, {0.128, kCsw}, make_multigrid_options());
  const Result reused = solve(solver);
  const Result expected = solve(fresh);
  EXPECT_LE(reused.get_iterations(), expected.get_iterations() + 2);
  EXPECT_LT(compute_error(reused.x, expected.x), 1e-8);

  solver.set_kappa(0.134);
  EXPECT_EQ(solve(solver).x, first.x);
}

TEST_P(MultigridSolve, FieldsABAGiveTheSameBits) {
  const api::GaugeField gauge = thermalise(make_gauge());
  api::Solver solver(gauge, {kLightKappa}, make_multigrid_options());
  const Result first = solve(solver);
  thermalise(gauge, 2);
  const Result other = solve(solver);
  EXPECT_TRUE(other.report.is_converged());
  EXPECT_NEAR(other.get_iterations(), first.get_iterations(), 8);
  EXPECT_GT(compute_error(other.x, first.x), 0.1);
  thermalise(gauge);
  EXPECT_EQ(solve(solver).x, first.x);
}

TEST_P(MultigridSolve, WorksInEveryPrecisionAndLinkFormat) {
  const api::GaugeField gauge = thermalise(make_gauge());
  api::Solver half(gauge, {kLightKappa}, make_multigrid_options());
  const Result expected = solve(half);
  for (const Precision precision : {Precision::kSingle, Precision::kDouble}) {
    SolverOptions options = make_multigrid_options();
    options.precision = precision;
    options.sloppy_precision = precision;
    options.sloppy_link_reals = precision == Precision::kSingle ? kTwoRowLink : kFullLink;
    api::Solver solver(gauge, {kLightKappa}, options);
    const Result result = solve(solver);
    EXPECT_EQ(result.report.final_method, Method::kMultigrid);
    EXPECT_LE(result.get_iterations(), expected.get_iterations() + 2);
    EXPECT_LT(compute_error(result.x, expected.x), 100 * options.get_tolerance());
  }
}

// Its near-null space has 12 vectors in an aggregate, fewer than the 48 columns of P.
TEST_P(MultigridSolve, UnitFieldMatchesTheClosedForm) {
  constexpr Coord kSize{4, 4, 8, 8};
  for (const double time_phase : {-1.0, 1.0}) {
    const reference::Action action{.mass = 0.001, .time_phase = time_phase};
    api::Solver solver(make_gauge(kSize), make_wilson_parameters(action), {.method = Method::kMultigrid});
    const Result result = solve(solver, kSize);
    const Fermion expected = reference::free_propagator({kSize}, action, 0);
    EXPECT_EQ(result.report.final_method, Method::kMultigrid);
    EXPECT_LE(result.get_iterations(), 30);
    EXPECT_LT(compute_error(result.x, {expected.begin(), expected.end()}), 1e-7);
  }
}

TEST_P(MultigridSolve, EveryTimeSliceOfATinySourceIsAccurate) {
  constexpr Coord kLong{4, 4, 4, 48};
  const api::GaugeField gauge = thermalise(make_gauge(kLong));
  api::Solver multigrid(gauge, {0.09}, make_multigrid_options());
  api::Solver cg(gauge, {0.09}, {.method = Method::kCg});
  const SolveReport report = solve(multigrid, kLong, 1e-40).report;
  const std::vector<double> expected = solve(cg, kLong).report.rhs[0].slice_norms;
  ASSERT_TRUE(report.is_converged());
  EXPECT_EQ(report.final_method, Method::kMultigrid);
  EXPECT_LT(expected[24] / expected[0], 1e-25);
  for (int t = 0; t < kLong[kTime]; ++t) EXPECT_NEAR(1e80 * report.rhs[0].slice_norms[t] / expected[t], 1, 1e-6) << t;
}

TEST_P(MultigridSolve, ConvergesAtAndBeyondTheCriticalMass) {
  constexpr Coord kSize{4, 4, 4, 8};
  const api::GaugeField gauge = thermalise(make_gauge(kSize));
  api::Solver multigrid(gauge, {0.15}, make_multigrid_options());
  SolveReport report;
  for (const double kappa : {0.15, 0.16, 0.17, 0.18, 0.25}) {
    multigrid.set_kappa(kappa);
    api::Solver cg(gauge, {kappa}, {.method = Method::kCg});
    const Result result = solve(multigrid, kSize);
    report = result.report;
    EXPECT_TRUE(report.is_converged()) << kappa;
    EXPECT_LT(compute_error(result.x, solve(cg, kSize).x), 1e-6) << kappa;
  }
  EXPECT_EQ(report.final_method, Method::kCg);
  solve(multigrid, kSize);
  EXPECT_EQ(multigrid.get_parameters().method, Method::kCg);
}

// The constant modes of the periodic free field have the eigenvalue `mass`, far below all others.
TEST_P(MultigridSolve, SolvesAnExceptionalFieldAndRefusesASingularOne) {
  constexpr Coord kSize{4, 4, 4, 8};
  const auto solve_free_field = [&](double mass) {
    api::Solver solver(make_gauge(kSize), make_wilson_parameters({.mass = mass, .time_phase = 1}),
                       make_multigrid_options());
    return solve(solver, kSize);
  };
  const Result exceptional = solve_free_field(-1e-5);
  const Fermion expected = reference::free_propagator({kSize}, {.mass = -1e-5, .time_phase = 1}, 0);
  EXPECT_TRUE(exceptional.report.is_converged());
  EXPECT_LT(compute_error(exceptional.x, {expected.begin(), expected.end()}), 1e-6);
  const RhsReport singular = solve_free_field(0).report.rhs[0];
  EXPECT_EQ(singular.status, SolveStatus::kSingular);
  EXPECT_LE(singular.true_residual, 1);
}

TEST_P(MultigridSolve, CancelledSetUpIsRepeatedByTheNextSolve) {
  const api::GaugeField gauge = thermalise(make_gauge());
  api::Solver uninterrupted(gauge, {kLightKappa}, make_multigrid_options());
  api::Solver solver(gauge, {kLightKappa}, make_multigrid_options());
  EXPECT_TRUE(solve(solver, kLightExtent, 1, {[](double fraction) { return fraction < 0.2; }}).report.is_cancelled());
  EXPECT_EQ(solve(solver).x, solve(uninterrupted).x);
}

TEST_P(MultigridSolve, AutoWeighsTheSetUpAgainstTheWorkload) {
  if (GetParam() == api::TargetKind::kCuda) GTEST_SKIP() << "a GPU is bound by latency on a lattice of this size";
  const api::GaugeField gauge = thermalise(make_gauge());
  const auto select_method = [&](double kappa, int rhs_count, std::optional<int> multigrid_batch_size = {}) {
    api::Solver solver(gauge, {kappa, 1.769},
                       {.multigrid = {.batch_size = multigrid_batch_size}, .workload = {.rhs_count = rhs_count}});
    EXPECT_TRUE(solve(solver).report.is_converged());
    return solver.get_parameters().method;
  };
  EXPECT_EQ(select_method(0.137, 1200), Method::kMultigrid);
  EXPECT_EQ(select_method(0.137, 1), Method::kBicgstab);
  EXPECT_EQ(select_method(0.1, 12), Method::kBicgstab);
  EXPECT_NE(select_method(0.137, 1200, 0), Method::kMultigrid);
}

TEST_P(MultigridSolve, LatticeTooSmallToCoarsenIsRefusedOrGetsAKrylovMethod) {
  constexpr Coord kTiny{2, 2, 4, 4};
  EXPECT_THAT([&] { api::Solver(make_gauge(kTiny), {0.1}, {.method = Method::kMultigrid}); },
              ThrowsMessage<UsageError>(HasSubstr("too small to coarsen")));
  api::Solver solver(make_gauge(kTiny), {0.1}, {.workload = {.rhs_count = 1200}});
  EXPECT_EQ(solve(solver, kTiny).report.final_method, Method::kBicgstab);
}

Geometry make_block_geometry(const Coord& local, const Coord& grid) {
  Coord global = local;
  int partition = 0;
  for (int mu = 0; mu < kDims; ++mu) {
    global[mu] *= grid[mu];
    partition |= grid[mu] > 1 ? 1 << mu : 0;
  }
  return {global, local, {}, partition};
}

TEST(MultigridPlan, EveryEvenLocalExtentGetsLevelsThatEndInADenseOne) {
  std::mt19937 generator(1);  // NOLINT(bugprone-random-generator-seed): the test must be repeatable
  const auto draw = [&](int max) { return std::uniform_int_distribution(1, max)(generator); };
  for (int trial = 0; trial < 300; ++trial) {
    const Coord local{2 * draw(13), 2 * draw(13), 2 * draw(13), 2 * draw(26)};
    const Coord grid = trial % 3 == 0 ? Coord{1, 1, 1, 1} : Coord{draw(3), draw(4), draw(4), draw(8)};
    SCOPED_TRACE(format_extent(local) + " on " + format_extent(grid));
    const Geometry geometry = make_block_geometry(local, grid);
    const auto levels = plan_levels({}, geometry, trial % 2 == 0);
    if (compute_volume(geometry.get_global_extent()) < 256) continue;
    ASSERT_TRUE(levels.has_value()) << levels.error();
    EXPECT_TRUE(levels->back().is_dense);
    EXPECT_TRUE(levels->back().is_replicated || geometry.get_partition() == 0);
    for (const MultigridLevel& level : std::span(*levels).first(levels->size() - 1)) {
      for (int mu = 0; mu < kDims; ++mu)
        EXPECT_EQ(level.extent[mu] / (level.is_replicated ? 1 : grid[mu]) % level.block[mu], 0);
    }
  }
}

TEST(MultigridPlan, StatedValuesAreObeyedOrRefused) {
  const Geometry geometry = make_block_geometry({16, 16, 16, 16}, {1, 1, 1, 2});
  const auto levels = plan_levels({2, {{0, {2, 4, 8, 2}}}, {{0, 10}}}, geometry, false);
  ASSERT_TRUE(levels.has_value());
  EXPECT_EQ(*levels, (std::vector<MultigridLevel>{{{16, 16, 16, 32}, 12, {2, 4, 8, 2}, 10}, {{8, 4, 2, 16}, 20}}));
  const auto get_error = [&](const MultigridOptions& options) {
    return plan_levels(options, geometry, false).error_or("");
  };
  EXPECT_THAT(get_error({.blocks = {{0, {3, 4, 4, 4}}}}), HasSubstr("does not divide"));
  EXPECT_THAT(get_error({.blocks = {{0, {2, 2, 1, 1}}}}), HasSubstr("room for 12 test vectors"));
  EXPECT_THAT(get_error({8, {{0, {16, 16, 8, 8}}}}), HasSubstr("too small to coarsen"));
}

}  // namespace
}  // namespace invert::test
