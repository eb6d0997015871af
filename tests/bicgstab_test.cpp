// BiCGStab on one rank, verified with the reference operator.
#include "measure/propagator_solver.hpp"
#include "tests/support/lattice_fixture.hpp"

namespace invert::test {
namespace {

using reference::Action;
using reference::point_fermion;
using reference::random_fermion;
using reference::random_gauge;
using reference::unit_gauge;

SolverParameters make_bicgstab_parameters(Precision sloppy, int term_count) {
  SolverParameters parameters = make_solver_parameters(sloppy);
  parameters.method = Method::kBicgstab;
  parameters.polynomial_terms = term_count;
  return parameters;
}

using Bicgstab = ExecutorTest;
INVERT_ON_EACH_EXECUTOR(Bicgstab);

TEST_P(Bicgstab, SolvesForPointSourcesInFewerIterationsThanCg) {
  LatticeFixture fixture(get_executor(), random_gauge(kSmall, 1), {.partition = 9});
  const std::vector b{point_fermion(kSmallLattice, {}, 7), point_fermion(kSmallLattice, {1, 0, 0, 0}, 0)};
  for (const Action& action : {Action{.mass = -1.2}, Action{.mass = -0.5, .csw = 1.3}}) {
    const int cg_iterations =
        fixture.solve(action, make_solver_parameters(Precision::kDouble), b).report.rhs[0].iterations;
    for (const Precision sloppy : kPrecisions) {
      for (const int term_count : {1, 3}) {
        const SolveReport report =
            fixture.solve_and_check(action, make_bicgstab_parameters(sloppy, term_count), b).report;
        EXPECT_EQ(report.final_method, Method::kBicgstab);
        EXPECT_LT(report.rhs[0].iterations, cg_iterations);
      }
    }
  }
}

TEST_P(Bicgstab, SolvesForAnEigenvectorAndAZeroSource) {
  LatticeFixture fixture(get_executor(), unit_gauge(kSmall));
  const Fermion constant = Fermion::Ones(Eigen::Index{kSpinColours} * kSmallLattice.get_volume());
  const Action periodic{.mass = 0.3, .time_phase = 1};
  const auto [x, report] =
      fixture.solve(periodic, make_bicgstab_parameters(Precision::kDouble, 1), {constant, 0 * constant});
  EXPECT_EQ(report.final_method, Method::kBicgstab);
  EXPECT_LT(compute_relative_error(0.3 * x[0], constant), 1e-10);
  EXPECT_EQ(x[1].norm(), 0);
  EXPECT_EQ(report.rhs[1].iterations, 0);
}

// Beyond the critical mass the spectrum surrounds zero, and no polynomial in the operator converges.
TEST_P(Bicgstab, FallsBackToCgWhereItCannotConverge) {
  LatticeFixture fixture(get_executor(), random_gauge({4, 4, 2, 2}, 2));
  const Fermion b = random_fermion(fixture.get_links().lattice, 3);
  for (const int term_count : {1, 4}) {
    EXPECT_EQ(fixture.solve_and_check({.mass = -3}, make_bicgstab_parameters(Precision::kSingle, term_count), {b})
                  .report.final_method,
              Method::kCg);
  }
}

TEST_P(Bicgstab, ReportsTheSameFailuresAsCg) {
  const std::vector b{point_fermion(kSmallLattice, {}, 0)};
  SolverParameters parameters = make_bicgstab_parameters(Precision::kHalf, 2);
  EXPECT_EQ(LatticeFixture(get_executor(), unit_gauge(kSmall))
                .solve({.mass = 0, .time_phase = 1}, parameters, b)
                .report.rhs[0]
                .status,
            SolveStatus::kSingular);
  LatticeFixture fixture(get_executor(), random_gauge(kSmall, 4));
  parameters.tolerance = 1e-19;
  EXPECT_EQ(fixture.solve({}, parameters, b).report.rhs[0].status, SolveStatus::kStagnated);
  parameters.max_iterations = 3;
  const RhsReport truncated = fixture.solve({}, parameters, b).report.rhs[0];
  EXPECT_EQ(truncated.status, SolveStatus::kMaxIterations);
  EXPECT_EQ(truncated.iterations, 3);
}

TEST_P(Bicgstab, BenchmarkStaysFiniteAfterConvergence) {
  LatticeFixture fixture(get_executor(), random_gauge({4, 4, 2, 2}, 5));
  WilsonMatrix matrix(fixture.get_gauge(), make_wilson_parameters({}));
  const PropagatorReport report =
      PropagatorSolver(matrix, with_batch_size(make_bicgstab_parameters(Precision::kHalf, 4), 2))
          .benchmark({Source::make_noise(3), fixture.get_gauge(), 1}, 501);
  for (const RhsReport& rhs : report.solve.rhs) {
    EXPECT_EQ(rhs.iterations, 501);
    EXPECT_LT(rhs.true_residual, 1);
  }
}

}  // namespace
}  // namespace invert::test
