// End-to-end runs with --inv-type mg and auto.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/program.hpp"

namespace invert::test {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::HasSubstr;
using testing::Not;

using MultigridProgram = Program;

const std::string kSmallField = "--lattice 4 4 4 8 --beta 6.0 --sweeps 5 ";
const std::string kSmallMultigridJob = kSmallField + "--kappa 0.15 ";
const std::string kLargeField = "--lattice 8 8 8 8 --beta 6.0 --sweeps 20 ";

const Json& get_solves(const Json& report) { return report.at("configurations").at(0).at("solves"); }

TEST_F(MultigridProgram, AgreesWithCgOnOneAndTwoRanks) {
  for (const std::string& job : {kSmallMultigridJob, kSmallField + "--kappa 0.13 --clover-csw 1.769 "}) {
    const Json expected = get_first_solve(report(job + "--inv-type cg"));
    for (const int rank_count : {1, 2}) {
      const Json solve = get_first_solve(report(job + "--inv-type mg", rank_count));
      EXPECT_EQ(solve["inv_type"], "mg") << job << rank_count;
      EXPECT_LT(solve["iterations"][0], expected["iterations"][0]);
      for (const Json& residual : solve["true_residual"]) EXPECT_LE(residual.get<double>(), 1e-10);
      expect_same_pion(solve, expected["pion"], 1e-8);
    }
  }
}

TEST_F(MultigridProgram, IsBitwiseReproducible) {
  for (const std::string method : {"mg", "auto"}) {
    const Json first = get_first_solve(report(kSmallMultigridJob + "--inv-type " + method, 2));
    const Json second = get_first_solve(report(kSmallMultigridJob + "--inv-type " + method, 2));
    for (const char* key : {"inv_type", "iterations", "true_residual", "pion"})
      EXPECT_EQ(first.at(key), second.at(key)) << method << " " << key;
  }
}

TEST_F(MultigridProgram, ReportsRequestedLevelsAndReusesSetUp) {
  const Json json = report(kSmallMultigridJob +
                           "--inv-multigrid true --inv-type gcr --mg-levels 3 --mg-block-size 0 2 2 2 2 --mg-nvec 0 12 "
                           "--mg-block-size 1 1 1 2 2 --mg-nvec 1 8 --source point:0,0,0,0 point:1,1,1,1");
  const Json& first = get_solves(json).at(0);
  EXPECT_GT(first.at("setup_seconds").get<double>(), 0);
  EXPECT_EQ(get_solves(json).at(1).at("setup_seconds"), 0);
  EXPECT_GE(json["configurations"][0]["seconds"]["setup"].get<double>(), 0);
  EXPECT_FALSE(first.contains("gflops"));

  const Json& levels = first.at("levels");
  ASSERT_EQ(levels.size(), 3);
  EXPECT_EQ(levels[0].at("lattice"), Json({4, 4, 4, 8}));
  EXPECT_EQ(levels[0].at("block_size"), Json({2, 2, 2, 2}));
  EXPECT_EQ(levels[0].at("nvec"), 12);
  EXPECT_EQ(levels[1].at("nvec"), 8);
  EXPECT_EQ(levels[2].at("lattice"), Json({2, 2, 1, 2}));
  EXPECT_FALSE(levels[2].contains("nvec"));
  double level_seconds = 0;
  for (const Json& level : levels) level_seconds += level.at("seconds").get<double>();
  EXPECT_NEAR(level_seconds / first["seconds"].get<double>(), 1, 1e-6);

  EXPECT_THAT(read("stdout"),
              AllOf(HasSubstr("solver     even-odd multigrid"),
                    HasSubstr("level 0  4x4x4x8, aggregates of 2x2x2x2 with 12 test vectors"),
                    HasSubstr("level 2  2x2x1x2, dense inverse of 128 unknowns"), HasSubstr("set-up in"),
                    HasSubstr("set-up reused"), HasSubstr("share of the time: level 0"), Not(HasSubstr("Gflop/s"))));
}

TEST_F(MultigridProgram, SolvesSeveralMasses) {
  const std::string job = kSmallField + "--kappa 0.15 0.12 0.14 --source point:0,0,0,0 z2:3 --inv-type ";
  const Json expected = get_solves(report(job + "cg"));
  const Json solves = get_solves(report(job + "mg"));
  ASSERT_EQ(solves.size(), 6);
  for (std::size_t index = 0; index < solves.size(); ++index) {
    EXPECT_EQ(solves[index]["inv_type"], "mg") << index;
    expect_same_pion(solves[index], expected[index]["pion"], 1e-8);
  }
}

TEST_F(MultigridProgram, AutoSelectsMultigridOnlyForLightQuarks) {
  const Json light = get_first_solve(report(kLargeField + "--kappa 0.156 --source point:0,0,0,0 point:4,4,4,4"));
  EXPECT_EQ(light["inv_type"], "mg");
  EXPECT_THAT(read("stdout"), HasSubstr("method multigrid (auto)"));
  const Json heavy = get_first_solve(report(kLargeField + "--kappa 0.1"));
  EXPECT_THAT(heavy["inv_type"].get<std::string>(), AnyOf("bicgstab", "cg"));
  EXPECT_FALSE(heavy.contains("levels"));
}

TEST_F(MultigridProgram, TooSmallLatticeIsRejectedOrGetsKrylovMethod) {
  expect_failure(run("--lattice 2 2 4 4 --inv-type mg"), 2, "too small to coarsen");
  EXPECT_THAT(get_first_solve(report("--lattice 2 2 4 4"))["inv_type"].get<std::string>(), AnyOf("bicgstab", "cg"));
  EXPECT_THAT(read("stdout"), HasSubstr("multigrid  not available"));
}

TEST_F(MultigridProgram, ErrorsNameTheFlag) {
  expect_failure(run(kSmallMultigridJob + "--inv-type mg --mg-block-size 0 3 2 2 2", 2), 2, "--mg-block-size 3x2x2x2");
  expect_failure(run(kSmallMultigridJob + "--mg-block-size 0 3 2 2 2"), 2, "--mg-block-size 3x2x2x2");
  expect_failure(run(kSmallMultigridJob + "--inv-type mg --mg-nvec 0 7"), 2, "--mg-nvec");
  expect_failure(run(kSmallMultigridJob + "--inv-type mg --niter 2"), 1, "--niter");
}

TEST_F(MultigridProgram, DryRunPrintsLevels) {
  const std::string job = "--lattice 16 16 16 16 --unit-gauge --dry-run ";
  const ProcessResult result = run(job, 2);
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.output, AllOf(HasSubstr("fit in memory with"), HasSubstr("level 0  16x16x16x16, aggregates of"),
                                   HasSubstr("replicated on every rank, dense inverse")));
  for (const char* flags : {"--inv-type cg", "--inv-type auto --inv-multigrid false"})
    EXPECT_THAT(run(job + flags).output, AllOf(HasSubstr("solver "), Not(HasSubstr("multigrid")))) << flags;
}

// The set-up of the second configuration starts right after its plaquette is printed.
TEST_F(MultigridProgram, StopsOnSignalDuringSetUpAndResumes) {
  const std::string job = kLargeField + "--configs 2 --skip 1 --kappa 0.14 --inv-type mg --output ";
  write("job.sh", fmt::format(R"(: >log
{} {} out >log &
until [ $(grep -c plaquette log) = 2 ]; do kill -0 $! && sleep 0.01 || exit 4; done
sleep 0.02
kill -USR1 $!
wait $!)",
                              get_program(), job));
  EXPECT_EQ(launch("bash job.sh").exit_code, 3) << read("stderr");
  EXPECT_EQ(list_files("out").size(), 1);

  const Json resumed = report(job + "out")["configurations"];
  const Json expected = report(job + "reference")["configurations"];
  EXPECT_EQ(resumed[0]["solves"][0]["status"], "skipped");
  EXPECT_EQ(resumed[1]["solves"][0]["status"], "converged");
  EXPECT_EQ(resumed[1]["solves"][0]["pion"], expected[1]["solves"][0]["pion"]);
}

}  // namespace
}  // namespace invert::test
