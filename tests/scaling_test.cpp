// The inputs of a scaling study: the time components, the profile, the rank placement, and the stage benchmarks.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "app/report/profile.hpp"
#include "tests/support/program.hpp"

namespace invert::test {
namespace {

using testing::HasSubstr;

using Scaling = Program;

const std::string kJob = "--lattice 4 4 8 8 --gridsize 1 1 1 2 --prec-sloppy single --nsrc 1 ";

TEST_F(Scaling, EachTimeComponentHasARankDistribution) {
  const Json solve = get_first_solve(report("--lattice 4 4 4 12 --nsrc 1 --benchmark 50", 3));
  for (const char* component : {"total", "calc", "comm", "allreduce"}) {
    const auto distribution = solve["us_per_iteration_over_ranks"][component].get<std::map<std::string, double>>();
    EXPECT_GT(distribution.at("max"), 0) << component;
    EXPECT_GE(distribution.at("min"), 0) << component;
  }
  EXPECT_EQ(solve["us_per_iteration"]["total"], solve["us_per_iteration_over_ranks"]["total"]["max"]);
}

TEST(TimeComponents, HaveTheMinimumMedianAndMaximumOverRanks) {
  PropagatorReport report;
  for (const auto& [total, halo_wait_ns] : {std::pair{7, 1'000'000'000}, {3, 2'000'000'000}, {9, 0}, {4, 0}})
    report.timings.push_back(
        {.total_seconds = static_cast<double>(total), .statistics = {.halo_wait_ns = halo_wait_ns}});
  const TimeComponent calc = split_time(report).at(1);
  EXPECT_STREQ(calc.name, "calc");
  EXPECT_DOUBLE_EQ(calc.slowest_rank, 9);
  EXPECT_DOUBLE_EQ(calc.over_ranks.min, 1);
  EXPECT_DOUBLE_EQ(calc.over_ranks.median, 5);
  EXPECT_DOUBLE_EQ(calc.over_ranks.max, 9);
}

TEST_F(Scaling, TheProfileCountsEveryMessage) {
  constexpr int kMessageBytes = 4 * 4 * 8 / 2 * 12 * sizeof(float);
  for (const std::string comm : {"direct", "p2p"}) {
    // Without timers, each iteration has exactly four dslash applications and two allreduces.
    const Json solve = get_first_solve(report(kJob + "--benchmark 19 --without timers --profile --comm " + comm, 2));
    ASSERT_EQ(solve["profile"]["pairs"].size(), 2);
    const Json& pair = solve["profile"]["pairs"][1];
    EXPECT_EQ(pair["rank"], 1);
    EXPECT_EQ(pair["peer"], 0);
    EXPECT_EQ(pair["count"], 19 * 4 * 2);
    EXPECT_EQ(pair["bytes"], 19 * 4 * 2 * kMessageBytes);
    EXPECT_EQ(solve["profile"]["collectives"][0]["count"], 19 * 2);
    EXPECT_NEAR(solve["halo_gb_per_second"].get<double>() * solve["seconds"].get<double>() * 1e9,
                2 * pair["bytes"].get<double>(), 1);
  }
}

TEST_F(Scaling, StagesCanBeDisabledOnlyInABenchmark) {
  for (const std::string stages : {"pack", "copies", "interior boundary", "overlap"}) {
    const Json solve = get_first_solve(report(kJob + "--benchmark 21 --profile --without " + stages, 2));
    EXPECT_EQ(solve["profile"]["pairs"][0]["count"], 21 * 4 * 2) << stages;
  }
  EXPECT_EQ(get_first_solve(report(kJob + "--benchmark 21 --without exchange", 2))["halo_gb_per_second"], 0);
  EXPECT_EQ(get_first_solve(report(kJob + "--benchmark 21 --hop-only --profile", 2))["profile"]["pairs"][0]["count"],
            21 * 2);
  expect_failure(run(kJob + "--without exchange", 2), 2, "need --benchmark");
  expect_failure(run(kJob + "--hop-only", 2), 2, "need --benchmark");
}

TEST_F(Scaling, TheSweepRunsFromEightBytesToTwoMegabytes) {
  const Json sweep = report("--dim 2 2 2 2 --comm-sweep", 2)["comm_sweep"];
  EXPECT_EQ(sweep["exchange"].front()["bytes"], 8);
  EXPECT_EQ(sweep["exchange"].back()["bytes"], 2 << 20);
  EXPECT_GT(sweep["sum"][0]["us"].get<double>(), 0);
}

TEST_F(Scaling, RanksDoNotOversubscribeAndIdleCoresAreReported) {
  const auto count_threads = [](const Json& json) {
    int sum = 0;
    for (const Json& rank : json["placement"]) sum += rank["threads"].get<int>();
    return sum;
  };
  const std::string job = get_program() + " --target cpu --lattice 4 4 4 4 --nsrc 1 --report r.json";
  const auto run_with_launcher = [&](const std::string& launcher) {
    EXPECT_EQ(launch("env -u OMP_NUM_THREADS " + launcher + " " + job).exit_code, 0);
    return Json::parse(read("r.json"));
  };
  const int cores = count_threads(run_with_launcher(""));
  if (cores < 2) GTEST_SKIP() << "this machine has one core";
  EXPECT_LE(count_threads(run_with_launcher(get_mpirun(2) + " --bind-to none")), cores);
  EXPECT_EQ(count_threads(run_with_launcher(get_mpirun(1) + " --bind-to core")), 1);
  EXPECT_THAT(read("stdout"), HasSubstr(fmt::format("leaves {} core", cores - 1)));
  EXPECT_THAT(read("stdout"), HasSubstr("--bind-to none"));
}

TEST_F(Scaling, RanksMustMatchInOptionsButNotInThreadCount) {
  const std::string job = get_program() + " " + kJob;
  expect_failure(launch(fmt::format("{0} {1} --mass 0.1 : -n 1 {1} --mass 0.2", get_mpirun(1), job)), 2,
                 "rank 1 has --mass \"0.2\"");
  EXPECT_EQ(launch(fmt::format("{0} env OMP_NUM_THREADS=1 {1} : -n 1 env OMP_NUM_THREADS=2 {1}", get_mpirun(1), job))
                .exit_code,
            0);
}

TEST_F(Scaling, TheStudyScriptWritesItsTablesAndPlot) {
  write("study.toml",
        "dim = [4, 4, 4, 4]\ngrids = [[1, 1, 1, 1], [2, 1, 1, 1]]\ncomms = ['direct', 'rma']\niterations = 20");
  const std::string study =
      fmt::format("'{}/scaling.py' study.toml --output out --invert {} --launcher \"{} -n {{ranks}}\"",
                  INVERT_SOURCE "/scripts", get_program(), get_binary_path("test_mpirun"));
  ASSERT_EQ(launch(study).exit_code, 0) << read("stderr");
  EXPECT_THAT(read("out/scaling.csv"), HasSubstr("rma,8x4x4x4,2x1x1x1,2,"));
  EXPECT_THAT(read("out/sweep.csv"), HasSubstr("direct,exchange,2097152,"));
  EXPECT_THAT(read("out/model.csv"), HasSubstr("rma,1024,"));
  EXPECT_THAT(read("out/scaling.png"), testing::StartsWith("\x89PNG"));
  EXPECT_EQ(launch(study).exit_code, 2);  // existing results are not overwritten
}

}  // namespace
}  // namespace invert::test
