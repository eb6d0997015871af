// Solves on one rank, verified with the reference operator.
#include <algorithm>

#include "measure/propagator_solver.hpp"
#include "tests/support/lattice_fixture.hpp"

namespace invert::test {
namespace {

using reference::Action;
using reference::point_fermion;
using reference::random_fermion;
using reference::random_gauge;
using reference::unit_gauge;

constexpr Action kLight{.mass = -1.2};  // on a random field
constexpr Action kLightClover{.mass = -0.5, .csw = 1.3};

using Solver = ExecutorTest;
INVERT_ON_EACH_EXECUTOR(Solver);

TEST_P(Solver, ConvergesInEveryFormat) {
  LatticeFixture fixture(get_executor(), random_gauge(kSmall, 1), {.partition = 5});
  const std::vector b{random_fermion(kSmallLattice, 2), point_fermion(kSmallLattice, {}, 7)};
  for (const Action& action : {kLight, kLightClover}) {
    for (const Precision sloppy : kPrecisions) {
      for (const int reals : {kFullLink, kTwoRowLink}) {
        EXPECT_EQ(fixture.solve_and_check(action, make_solver_parameters(sloppy, reals), b).report.final_precision,
                  sloppy);
      }
    }
  }
}

TEST_P(Solver, MixedPrecisionTakesAtMostATenthMoreIterations) {
  LatticeFixture fixture(get_executor(), random_gauge({6, 6, 6, 6}, 3));
  const auto count_iterations = [&](Precision sloppy) {
    const Fermion b = random_fermion(fixture.get_links().lattice, 4);
    return fixture.solve_and_check({.mass = -1.7}, make_solver_parameters(sloppy), {b}).report.rhs[0].iterations;
  };
  const int double_iterations = count_iterations(Precision::kDouble);
  EXPECT_GT(double_iterations, 100);
  EXPECT_LE(count_iterations(Precision::kSingle), 1.1 * double_iterations);
  EXPECT_LE(count_iterations(Precision::kHalf), 1.1 * double_iterations);
}

// Other libraries run textbook CG on S^+ S x = S^+ b. Here it runs on the reference, to the same true residual.
TEST_P(Solver, TakesTheIterationsOfCgOnTheNormalEquations) {
  LatticeFixture fixture(get_executor(), random_gauge(kSmall, 3));
  const Action action{.mass = -1.7};
  const auto project_even = [&](Fermion psi) {
    for (int site = 0; site < kSmallLattice.get_volume(); ++site) {
      if (Geometry::get_parity(kSmallLattice.point(site)) == kOdd)
        psi.segment<kSpinColours>(kSpinColours * site).setZero();
    }
    return psi;
  };
  const auto apply_schur = [&](const Fermion& even) {
    const Fermion once = reference::apply(fixture.get_links(), action, even);
    return project_even(
        reference::apply(fixture.get_links(), action, even - (once - project_even(once)) / (4 + action.mass)));
  };
  const auto apply_adjoint = [&](const Fermion& even) {
    return reference::gamma5(apply_schur(reference::gamma5(even)));
  };

  const Fermion b = point_fermion(kSmallLattice, {}, 0);
  Fermion r = b;
  Fermion s = apply_adjoint(r);
  Fermion p = s;
  int expected_iterations = 0;
  for (; r.norm() > 1e-10; ++expected_iterations) {
    const Fermion q = apply_schur(p);
    const double previous = s.squaredNorm();
    r -= previous / q.squaredNorm() * q;
    s = apply_adjoint(r);
    p = s + s.squaredNorm() / previous * p;
  }
  EXPECT_GT(expected_iterations, 100);
  EXPECT_NEAR(fixture.solve_and_check(action, make_solver_parameters(Precision::kDouble), {b}).report.rhs[0].iterations,
              expected_iterations, 0.02 * expected_iterations);
}

TEST_P(Solver, GivesTheFreePropagator) {
  LatticeFixture fixture(get_executor(), unit_gauge(kSmall));
  for (const double phase : {-1.0, 1.0}) {
    const Action action{.mass = 0.2, .csw = 1, .time_phase = phase};
    const Fermion x =
        fixture.solve_and_check(action, make_solver_parameters(Precision::kHalf), {point_fermion(kSmallLattice, {}, 4)})
            .x[0];
    EXPECT_LT(compute_relative_error(x, free_propagator(kSmallLattice, action, 4)), 1e-9);
  }
}

TEST_P(Solver, AZeroSourceGivesZero) {
  LatticeFixture fixture(get_executor(), random_gauge(kSmall, 5));
  const Fermion noise = random_fermion(kSmallLattice, 6);
  const auto [x, report] = fixture.solve(kLightClover, make_solver_parameters(Precision::kHalf), {0 * noise, noise});
  EXPECT_EQ(x[0].norm(), 0);
  EXPECT_EQ(report.rhs[0].status, SolveStatus::kConverged);
  EXPECT_EQ(report.rhs[0].iterations, 0);
  EXPECT_EQ(report.rhs[0].true_residual, 0);
  EXPECT_LT(compute_relative_error(reference::apply(fixture.get_links(), kLightClover, x[1]), noise), 1e-10);
}

TEST_P(Solver, SolvesForASourceOnAnOddSite) {
  LatticeFixture fixture(get_executor(), random_gauge(kSmall, 7));
  for (const Action& action : {kLight, kLightClover}) {
    fixture.solve_and_check(action, make_solver_parameters(Precision::kHalf),
                            {point_fermion(kSmallLattice, {1, 2, 3, 5}, 2)});
  }
}

TEST_P(Solver, AScaledSourceGivesTheScaledSolution) {
  LatticeFixture fixture(get_executor(), random_gauge(kSmall, 8));
  const Fermion b = random_fermion(kSmallLattice, 9);
  for (const Precision sloppy : kPrecisions) {
    const std::vector<Fermion> x =
        fixture.solve_and_check(kLightClover, make_solver_parameters(sloppy), {b, 1e-30 * b, 1e30 * b}).x;
    EXPECT_LT(compute_relative_error(1e30 * x[1], x[0]), 1e-9);
    EXPECT_LT(compute_relative_error(1e-30 * x[2], x[0]), 1e-9);
  }
}

TEST_P(Solver, SolvesInSinglePrecision) {
  LatticeFixture fixture(get_executor(), random_gauge(kSmall, 10));
  const Fermion b = random_fermion(kSmallLattice, 11);
  for (const Precision sloppy : {Precision::kHalf, Precision::kSingle}) {
    SolverParameters parameters = make_solver_parameters(sloppy);
    parameters.precise.precision = Precision::kSingle;
    parameters.tolerance = 1e-5;
    fixture.solve_and_check(kLightClover, parameters, {b, 1e-30 * b, 1e30 * b});
  }
}

TEST_P(Solver, EachRhsConvergesIndependently) {
  LatticeFixture fixture(get_executor(), unit_gauge(kSmall));
  const Fermion constant = Fermion::Ones(Eigen::Index{kSpinColours} * kSmallLattice.get_volume());  // an eigenvector
  const Action periodic{.mass = 0.3, .time_phase = 1};
  const auto reports = fixture
                           .solve_and_check(periodic, make_solver_parameters(Precision::kDouble),
                                            {constant, random_fermion(kSmallLattice, 12)})
                           .report.rhs;
  EXPECT_EQ(reports[0].iterations, 1);
  EXPECT_GT(reports[1].iterations, 10);
}

TEST_P(Solver, EscalatesThePrecisionWhenItStagnates) {
  LatticeFixture fixture(get_executor(),
                         transformed(unit_gauge(kSmall), reference::random_su3(kSmallLattice.get_volume(), 13)));
  SolverParameters parameters = make_solver_parameters(Precision::kHalf);
  parameters.tolerance = 1e-8;
  const auto report =
      fixture.solve_and_check({.mass = 1e-5, .time_phase = 1}, parameters, {random_fermion(kSmallLattice, 14)}).report;
  EXPECT_GT(report.final_precision, Precision::kHalf);
}

TEST_P(Solver, ReportsTheCauseOfAFailure) {
  const auto solve_first_rhs = [&](const reference::Gauge& links, const Action& action,
                                   const SolverParameters& parameters) {
    return LatticeFixture(get_executor(), links)
        .solve(action, parameters, {point_fermion(kSmallLattice, {}, 0)})
        .report.rhs[0];
  };
  for (const Precision sloppy : kPrecisions) {
    SCOPED_TRACE(to_string(sloppy));
    SolverParameters parameters = make_solver_parameters(sloppy);
    const RhsReport singular = solve_first_rhs(unit_gauge(kSmall), {.mass = 0, .time_phase = 1}, parameters);
    EXPECT_EQ(singular.status, SolveStatus::kSingular);
    EXPECT_LT(singular.iterations, 1000);

    parameters.tolerance = 1e-19;
    const RhsReport stagnated = solve_first_rhs(random_gauge(kSmall, 15), kLight, parameters);
    EXPECT_EQ(stagnated.status, SolveStatus::kStagnated);
    EXPECT_LT(stagnated.iterations, 1000);
    EXPECT_LT(stagnated.true_residual, 1e-14);

    parameters.max_iterations = 3;
    const RhsReport truncated = solve_first_rhs(random_gauge(kSmall, 15), kLight, parameters);
    EXPECT_EQ(truncated.status, SolveStatus::kMaxIterations);
    EXPECT_EQ(truncated.iterations, 3);
  }
}

TEST_P(Solver, IsBitwiseReproducible) {
  LatticeFixture fixture(get_executor(), random_gauge(kSmall, 16), {.partition = 10});
  const std::vector b{random_fermion(kSmallLattice, 17), random_fermion(kSmallLattice, 18)};
  const SolverParameters parameters = make_solver_parameters(Precision::kHalf);
  EXPECT_TRUE(fixture.solve(kLightClover, parameters, b).x == fixture.solve(kLightClover, parameters, b).x);
}

// On the free field Q is normal, with singular values |1 - 4 kappa^2 (sum cos p + i sqrt(sum sin^2 p))^2|.
TEST_P(Solver, EstimatesTheConditionNumber) {
  constexpr double kKappa = 0.11;
  std::vector<double> squares;
  for (int mode = 0; mode < kSmallLattice.get_volume(); ++mode) {
    double cosines = 0;
    double sines = 0;
    for (int mu = 0; mu < kDims; ++mu) {
      const double p = 2 * std::numbers::pi * kSmallLattice.point(mode)[mu] / kSmall[mu];
      cosines += std::cos(p);
      sines += std::sin(p) * std::sin(p);
    }
    squares.push_back(std::norm(1.0 - std::pow(2 * kKappa * std::complex(cosines, std::sqrt(sines)), 2)));
  }
  LatticeFixture fixture(get_executor(), unit_gauge(kSmall));
  WilsonMatrix matrix(fixture.get_gauge(), {.kappa = kKappa, .time_boundary = TimeBoundary::kPeriodic});
  for (const Precision sloppy : kPrecisions) {
    const auto spectrum = PropagatorSolver(matrix, with_batch_size(make_solver_parameters(sloppy), 1))
                              .solve({Source::make_noise(1), fixture.get_gauge(), 1})
                              .spectrum;
    ASSERT_TRUE(spectrum);
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): ASSERT_TRUE returns if spectrum is empty
    EXPECT_NEAR(spectrum->get_condition_number() * std::ranges::min(squares) / std::ranges::max(squares), 1,
                sloppy == Precision::kDouble ? 0.01 : 0.05);  // replacing the residual disturbs the recurrence
  }
}

TEST_P(Solver, ThePionDoesNotDependOnTheBatchSize) {
  LatticeFixture fixture(get_executor(), random_gauge(kSmall, 19), {.partition = 1});
  const Coord position{1, 0, 2, 4};
  std::vector<Fermion> b(kSpinColours);
  for (int c = 0; c < kSpinColours; ++c) b[c] = point_fermion(kSmallLattice, position, c);
  const SolverParameters parameters = make_solver_parameters(Precision::kHalf);
  std::vector<double> expected(kSmall[kTime]);
  for (const Fermion& x : fixture.solve_and_check(kLight, parameters, b).x) {
    const Eigen::Index slice = x.size() / kSmall[kTime];
    for (int t = 0; t < kSmall[kTime]; ++t)
      expected[t] += x.segment((position[kTime] + t) % kSmall[kTime] * slice, slice).squaredNorm();
  }

  WilsonMatrix matrix(fixture.get_gauge(), make_wilson_parameters(kLight));
  for (const int batch_size : {1, 5, 12}) {
    const PropagatorReport report = PropagatorSolver(matrix, with_batch_size(parameters, batch_size))
                                        .solve({{.position = position}, fixture.get_gauge(), 0});
    ASSERT_EQ(report.solve.rhs.size(), kSpinColours);
    ASSERT_EQ(report.pion.size(), expected.size());
    for (int t = 0; t < kSmall[kTime]; ++t)
      EXPECT_NEAR(report.pion[t] / expected[t], 1, 1e-8) << "batch_size " << batch_size;
  }
}

TEST_P(Solver, BenchmarkStaysFiniteAfterConvergence) {
  LatticeFixture fixture(get_executor(), random_gauge({4, 4, 2, 2}, 20));
  WilsonMatrix matrix(fixture.get_gauge(), make_wilson_parameters({}));
  const PropagatorReport report = PropagatorSolver(matrix, with_batch_size(make_solver_parameters(Precision::kHalf), 2))
                                      .benchmark({Source::make_noise(3), fixture.get_gauge(), 1}, 1001);
  ASSERT_EQ(report.solve.rhs.size(), 3);
  for (const RhsReport& rhs : report.solve.rhs) {
    EXPECT_EQ(rhs.iterations, 1001);
    EXPECT_LT(rhs.true_residual, 1);
  }
}

}  // namespace
}  // namespace invert::test
