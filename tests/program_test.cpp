// End-to-end runs: their reports, error messages and exit codes.
#include "tests/support/program.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace invert::test {
namespace {

using testing::HasSubstr;

const std::string kSmallJob = "--lattice 4 4 4 8 ";

TEST_F(Program, ReportsEverySolve) {
  const Json json = report(kSmallJob +
                               "--beta 5.7 --sweeps 3 --configs 2 --skip 2 --kappa 0.1 0.11 --clover-csw 1.2 "
                               "--source point:0,0,0,0 point:1,0,0,7",
                           2);
  EXPECT_EQ(json["lattice"], Json({4, 4, 4, 8}));
  EXPECT_EQ(json["gridsize"], Json({1, 1, 1, 2}));
  ASSERT_EQ(json["configurations"].size(), 2);
  EXPECT_EQ(json["configurations"][1]["name"], "beta5.7.5");
  ASSERT_EQ(json["configurations"][1]["solves"].size(), 4);

  for (const char* stage : {"gauge", "sources", "setup"})
    EXPECT_GT(json["configurations"][1]["seconds"][stage].get<double>(), 0) << stage;
  EXPECT_EQ(json["configurations"][1]["seconds"]["correlators"], 0);

  const Json& solve = json["configurations"][1]["solves"][3];
  EXPECT_EQ(solve["kappa"], 0.11);
  EXPECT_EQ(solve["csw"], 1.2);
  EXPECT_EQ(solve["source"], "point:1,0,0,7");
  EXPECT_EQ(solve["status"], "converged");
  EXPECT_EQ(solve["pion"].size(), 8);
  ASSERT_EQ(solve["true_residual"].size(), 12);
  int iterations = 0;
  for (int rhs = 0; rhs < 12; ++rhs) {
    EXPECT_LE(solve["true_residual"][rhs].get<double>(), 1e-10);
    iterations += solve["iterations"][rhs].get<int>();
  }
  const auto time = solve["us_per_iteration"].get<std::map<std::string, double>>();
  EXPECT_NEAR(time.at("total") * iterations / solve["seconds"].get<double>(), 1e6, 1e-3);
  for (const char* part : {"calc", "allreduce"}) {
    EXPECT_GT(time.at(part), 0) << part;
    EXPECT_LT(time.at(part), time.at("total")) << part;
  }
}

TEST_F(Program, OneRankWithoutHalosSpendsNoTimeOnCommunication) {
  const Json time = get_first_solve(report(kSmallJob + "--nsrc 1"))["us_per_iteration"];
  EXPECT_EQ(time["comm"], 0);
  EXPECT_EQ(time["allreduce"], 0);
  EXPECT_GT(time["calc"].get<double>(), 0);
}

TEST_F(Program, PrintsResults) {
  const ProcessResult result = run(kSmallJob + "--inv-type cg --verify false");
  EXPECT_EQ(result.exit_code, 0);
  for (const char* substring : {"random SU(3)", "plaquette", "true residual", "condition number", "us per iteration",
                                "Gflop/s", "pion correlator", "always checked"}) {
    EXPECT_THAT(result.output, HasSubstr(substring));
  }
  EXPECT_EQ(run(kSmallJob + "--verbosity silent").output, "");
}

TEST_F(Program, MatchesSingleRankOnAnyGrid) {
  const std::string job = "--beta 6 --sweeps 2 --mass 0.1 --clover-csw 1 --source point:3,0,1,5 ";
  const Json expected = get_first_solve(report(job + "--lattice 4 4 4 12"))["pion"];
  expect_same_pion(get_first_solve(report(job + "--dim 4 4 4 4", 3)), expected, 1e-8);
  for (const char* order : {"col", "row"}) {
    expect_same_pion(get_first_solve(report(job + "--dim 2 4 4 6 --gridsize 2 1 1 2 --rank-order " + order, 4)),
                     expected, 1e-8);
  }
}

TEST_F(Program, KappaNormalisationScalesTheSolution) {
  Json expected = get_first_solve(report(kSmallJob + "--kappa 0.1"))["pion"];
  for (Json& value : expected) value = value.get<double>() / (0.2 * 0.2);
  expect_same_pion(get_first_solve(report(kSmallJob + "--kappa 0.1 --mass-normalization kappa")), expected, 1e-8);
}

TEST_F(Program, BenchmarkRunsExactIterationCountWithoutPion) {
  const Json solve = get_first_solve(report(kSmallJob + "--nsrc 3 --nsrc-tile 2 --benchmark 77"));
  EXPECT_EQ(solve["status"], "benchmark");
  EXPECT_EQ(solve["iterations"], Json({77, 77, 77}));
  EXPECT_FALSE(solve.contains("pion"));
}

TEST_F(Program, ReportsCauseOfFailedSolve) {
  expect_failure(run(kSmallJob + "--niter 3 --report r.json", 2), 1, "iteration limit");
  const Json solve = get_first_solve(Json::parse(read("r.json")));
  EXPECT_EQ(solve["status"], "failed");
  EXPECT_FALSE(solve.contains("pion"));
  expect_failure(run(kSmallJob + "--inv-type cg --prec single --tol 1e-12"), 1, "rounding in single precision");
  expect_failure(run(kSmallJob + "--inv-type cg --unit-gauge --fermion-t-boundary periodic --kappa 0.125"), 1,
                 "singular");
}

TEST_F(Program, PrintsUsageErrorOnce) {
  expect_failure(run("--lattice 4 4 4 6 --gridsize 1 1 1 2", 2), 2, "--gridsize 1 1 2 1");
  expect_failure(run(kSmallJob + "--mass x", 3), 2, "--mass");
  expect_failure(run(kSmallJob + "--source point:0,0,0,8"), 2, "outside the lattice");
}

TEST_F(Program, MissingFileTerminatesAllRanks) {
  expect_failure(run("--load-gauge absent.h5 --mass 0.1", 4), 1, "absent.h5: no such file");
}

TEST_F(Program, FailureOnSomeRanksTerminatesAllRanks) {
  write("a/in.toml", "lattice = [4, 4, 4, 12]");
  std::filesystem::create_directory(path("b"));
  for (const int failing_count : {1, 2}) {
    expect_failure(launch(fmt::format("{0} -wdir a {1} in.toml : -n {2} -wdir b {1} in.toml",
                                      get_mpirun(3 - failing_count), get_program(), failing_count)),
                   2, "cannot read the input file");
  }
}

TEST_F(Program, RejectsOversizedJobWithMemoryEstimate) {
  expect_failure(run("--lattice 192 192 192 384", 2), 1, "GiB of");
  expect_failure(run("--lattice 4096 4096 4096 4096"), 1, "GiB of");
}

TEST_F(Program, RejectsUnwritableReportAtStartup) {
  const ProcessResult result = run(kSmallJob + "--report absent/r.json");
  expect_failure(result, 1, "absent/r.json");
  EXPECT_EQ(result.output, "");
}

TEST_F(Program, RunsWithoutAGpu) {
  const std::string command = "env CUDA_VISIBLE_DEVICES=-1 " + get_program() + " " + kSmallJob;
  EXPECT_THAT(launch(command).output, HasSubstr("target     cpu"));
  expect_failure(launch(command + "--target cuda"), 1, "a GPU was asked for");
}

}  // namespace
}  // namespace invert::test
