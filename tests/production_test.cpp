// Runs with --output: stored, skipped and rejected tasks, and shutdown.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "io/hdf5.hpp"
#include "tests/support/program.hpp"

namespace invert::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kChain = "--lattice 4 4 4 8 --beta 5.7 --sweeps 2 --skip 1 ";

class Production : public Program {
 protected:
  // Saves `count` configurations as cfg2, cfg3 and so on.
  void generate_chain(int count) const {
    ASSERT_EQ(run(fmt::format("{} --configs {} --save-gauge 'cfg{{}}'", kChain, count)).exit_code, 0);
  }

  void expect_same_results(const std::string& directory, const std::string& other) const {
    ASSERT_EQ(list_files(directory), list_files(other));
    ASSERT_FALSE(list_files(directory).empty());
    for (const std::string& name : list_files(directory)) {
      for (const char* dataset : {"mesons", "nucleon"}) {
        EXPECT_TRUE(read_complex(path(directory + "/" + name), dataset) ==
                    read_complex(path(other + "/" + name), dataset))
            << name;
      }
    }
  }

  static std::vector<std::string> get_statuses(const Json& report) {
    std::vector<std::string> statuses;
    for (const Json& configuration : report["configurations"]) {
      for (const Json& solve : configuration["solves"]) statuses.push_back(solve["status"]);
    }
    return statuses;
  }

  // Sends `signal` once `command` has printed `substring`.
  ProcessResult run_and_signal(const std::string& command, const std::string& signal,
                               const std::string& substring) const {
    write("job.sh", fmt::format(": >log\n{} >log &\nuntil grep -q '{}' log; do sleep 0.01; done\nkill -{} $!\nwait $!",
                                command, substring, signal));
    return launch("bash job.sh");
  }
};

TEST_F(Production, SkipsFinishedTasksOnAnyRankCount) {
  generate_chain(2);
  const std::string job = "--mass 0.1 0.2 --output out --load-gauge ";
  const Json first = report(job + "cfg2 --source z2:1");
  const Json second = report(job + "'cfg*' --source z2:1 wall:3", 2);
  EXPECT_THAT(get_statuses(second), ElementsAre("skipped", "converged", "skipped", "converged", "converged",
                                                "converged", "converged", "converged"));
  for (const char* key : {"pion", "iterations", "true_residual", "seconds"})
    EXPECT_EQ(get_first_solve(second)[key], get_first_solve(first)[key]);
  EXPECT_EQ(second["configurations"][0]["plaquette"].get<float>(),
            first["configurations"][0]["plaquette"].get<float>());

  EXPECT_THAT(get_statuses(report(job + "'cfg*' --source z2:1 wall:3")),
              testing::AllOf(testing::SizeIs(8), testing::Each("skipped")));
  EXPECT_THAT(read("stdout"), testing::Not(HasSubstr("plaquette"))) << "a field was loaded";
  write("cfg2", read("cfg2"));
  EXPECT_THAT(get_statuses(report(job + "cfg2 --source z2:1")), ElementsAre("skipped", "skipped"));
}

TEST_F(Production, RejectsChangedParametersAndFields) {
  generate_chain(2);
  const std::string job = "--output out --load-gauge cfg2 --mass ";
  report(job + "0.1");
  const std::string result_path = "out/" + list_files("out").at(0);
  const std::string bytes = read(result_path);
  for (const std::string change :
       {"0.1 --clover-csw 1", "0.1 --fermion-t-boundary periodic", "0.1 --tol 1e-5", "0.1 --mu 0.1"}) {
    expect_failure(run(job + change + " --source wall:0"), 1, "results of other parameters");
  }
  fs::remove(path("out/parameters.txt"));
  expect_failure(run(job + "0.1 --clover-csw 1"), 1, "results of other parameters");
  expect_failure(run(job + "0.2"), 1, "do not match parameters.txt");

  fs::copy_file(path("cfg3"), path("cfg2"), fs::copy_options::overwrite_existing);
  expect_failure(run(job + "0.1", 2), 1, "another gauge field");
  expect_failure(run(job + "0.1 --source wall:0"), 1, "another gauge field");
  EXPECT_EQ(list_files("out").size(), 1);
  EXPECT_TRUE(read(result_path) == bytes);

  write(result_path, bytes.substr(0, 3000));
  expect_failure(run(job + "0.1"), 1, "move it away");
}

TEST_F(Production, NoiseDependsOnLinksNotOnPathOrGrid) {
  generate_chain(2);
  write("a/cfg", read("cfg2"));
  write("b/cfg", read("cfg3"));
  const std::string job = "--mass 0.1 --source z2:5 --load-gauge ";
  const Json separate = report(job + "a/cfg b/cfg --output out");
  EXPECT_EQ(list_files("out").size(), 2);
  expect_same_pion(get_first_solve(report(job + "cfg3 --gridsize 2 1 1 2", 4)),
                   separate["configurations"][1]["solves"][0]["pion"], 1e-8);
  EXPECT_NE(get_first_solve(report(job + "cfg2 --seed 2"))["pion"], get_first_solve(separate)["pion"]);

  const Json repeated = report(job + "cfg2 cfg3 cfg2")["configurations"];
  EXPECT_EQ(repeated[0]["solves"][0]["pion"], get_first_solve(separate)["pion"]);
  EXPECT_EQ(repeated[2]["solves"][0]["pion"], get_first_solve(separate)["pion"]);
}

TEST_F(Production, RecordsFailedConfigurationAndRetriesItLast) {
  generate_chain(3);
  const std::string intact = read("cfg2");
  write("cfg2", intact.substr(0, 5000));
  const std::string job = "--mass 0.1 --output out --load-gauge 'cfg{}' --first 2 --last ";
  expect_failure(run(job + "3"), 1, "truncated");
  EXPECT_EQ(list_files("out").size(), 1);
  EXPECT_THAT(read("out/" + list_files("out", ".failed").at(0)), HasSubstr("truncated"));

  write("cfg2", intact);
  const ProcessResult result = run(job + "5");
  expect_failure(result, 1, "cfg5: no such file");
  EXPECT_LT(result.output.find("configuration cfg4"), result.output.find("configuration cfg2"));
  EXPECT_EQ(list_files("out").size(), 3);
  EXPECT_THAT(list_files("out", ".failed"), ElementsAre(testing::StartsWith("cfg5")));
}

TEST_F(Production, InaccurateTimeSlicesFailTheSolve) {
  const std::string job = "--lattice 4 4 4 64 --unit-gauge ";
  const Json pion = get_first_solve(report(job + "--kappa 0.05 --source point:0,0,0,40 --gridsize 1 1 1 2", 2))["pion"];
  EXPECT_NEAR(pion[16].get<double>() / 1.802348241176e-30, 1, 1e-6);  // from the sum over momenta
  EXPECT_NEAR(pion[32].get<double>() / 3.138139807265e-57, 1, 1e-6);
  expect_failure(run(job + "--kappa 0.05 --inv-type cg --niter 20 --output out"), 1, "inaccurate time slices");
  EXPECT_THAT(list_files("out"), testing::IsEmpty());
  expect_failure(run(job + "--mass 1e5"), 1, "double precision cannot resolve");
}

TEST_F(Production, StopsOnSignalAndResumes) {
  const std::string job = kChain + "--configs 150 --mass 0.1 --target cpu --save-gauge 'cfg{}' --output ";
  EXPECT_EQ(run_and_signal(get_mpirun(2) + " " + get_program() + " " + job + "out", "USR1", "iterations per column")
                .exit_code,
            3);
  EXPECT_THAT(read("log"), HasSubstr("submit the same command again"));
  EXPECT_NE(run_and_signal(get_mpirun(2) + " " + get_program() + " " + job + "out", "TERM", "iterations per column")
                .exit_code,
            0);
  const ProcessResult last = run(job + "out", 2);
  EXPECT_EQ(last.exit_code, 0);
  EXPECT_THAT(last.output, testing::ContainsRegex("progress .* tasks in .* left"));
  EXPECT_EQ(run(kChain + "--configs 150 --mass 0.1 --target cpu --output reference", 2).exit_code, 0);
  expect_same_results("out", "reference");
}

TEST_F(Production, TimeLimitRequestsResubmissionOnlyAfterProgress) {
  const std::string long_job = kChain + "--configs 100000 --mass 0.1 --target cpu --time-limit ";
  EXPECT_EQ(run(long_job + "0:00:05 --output out", 2).exit_code, 3);
  expect_failure(run(long_job + "0:00:00 --output out"), 1, "before it could finish any");
  expect_failure(run(long_job + "0:00:01"), 1, "without --output");
  expect_failure(
      run("--lattice 16 16 16 64 --unit-gauge --mass 0 0.001 0.002 --target cpu --time-limit 0:00:02 --output long"), 1,
      "before it could finish any");
}

// INVERT_KILLS overrides the number of kills.
TEST_F(Production, RandomKillsLoseNoResults) {
  const char* variable = std::getenv("INVERT_KILLS");
  const int kill_count = variable != nullptr ? std::stoi(variable) : 12;
  generate_chain(kill_count);
  const std::string job =
      "--load-gauge 'cfg*' --mass 0.1 --source z2:0 gauss:1,1,1,1:1:2 --target cpu --save-propagator --output ";
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must be reproducible
  for (int kill = 0; kill < kill_count; ++kill) {
    write("job.sh", fmt::format(": >log\n{} {} out >log &\nuntil grep -q ^solver log; do sleep 0.001; done\nsleep "
                                "0.0{:02}\nkill -KILL $!\nwait",
                                get_program(), job, random() % 50));
    launch("bash job.sh");
    ASSERT_THAT(read("stderr"), testing::Not(HasSubstr("invert: ")));
  }
  EXPECT_EQ(run(job + "out").exit_code, 0);
  EXPECT_EQ(run(job + "reference").exit_code, 0);
  expect_same_results("out", "reference");
  for (const std::string& name : list_files("out")) {
    EXPECT_TRUE(read_complex(path("out/" + name), "propagators/0") ==
                read_complex(path("reference/" + name), "propagators/0"));
  }
}

TEST_F(Production, ConcurrentJobsShareOutputDirectory) {
  const std::string job = kChain + "--configs 20 --mass 0.1 --save-propagator --output ";
  write("job.sh",
        fmt::format("export OMP_NUM_THREADS=1\n{0} {1} alone\nfor n in 1 2 3; do {0} {1} out & jobs[n]=$!; done\n"
                    "for job in ${{jobs[@]}}; do wait $job || exit; done",
                    get_program(), job));
  EXPECT_EQ(launch("bash job.sh").exit_code, 0) << read("stderr");
  expect_same_results("out", "alone");
  EXPECT_THAT(list_files("out", ".part"), testing::IsEmpty());
}

TEST_F(Production, FullDiskLeavesNoPartialResult) {
  if (launch("unshare -rm mount -t tmpfs none .").exit_code != 0) GTEST_SKIP() << "cannot mount a small file system";
  fs::create_directory(path("disk"));
  write(
      "job.sh",
      fmt::format("mount -t tmpfs -o size=2m none disk\n{} {} --configs 3 --mass 0.1 --save-propagator --output disk\n"
                  "code=$?\ncp -r disk out\nexit $code",
                  get_program(), kChain));
  expect_failure(launch("unshare -rm bash job.sh"), 1, "No space left");
  EXPECT_THAT(list_files("out"), ElementsAre("beta5.7.2/point_0_0_0_0.h5"));
  EXPECT_THAT(list_files("out", ".part"), testing::IsEmpty());
}

TEST_F(Production, DryRunPrintsRequirementsAndWritesNothing) {
  generate_chain(2);
  const std::string job = "--load-gauge 'cfg*' --mass 0.1 0.2 --save-propagator --dry-run --output ";
  const ProcessResult result = run(job + "new/out --report new/out/r.json");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.output, testing::AllOf(HasSubstr("memory     at most"), HasSubstr("disk       5 MiB")));
  EXPECT_FALSE(fs::exists(path("new")));
  expect_failure(run(job + "cfg2/out"), 1, "is not a directory");
}

TEST_F(Production, ShowsProgressBarOnTerminal) {
  const ProcessResult result =
      launch(fmt::format("script -qec \"{} {} --configs 2 --mass 0.1\" /dev/null", get_program(), kChain));
  EXPECT_THAT(result.output, HasSubstr("[##########          ] 50%, 1 of 2 tasks"));
}

}  // namespace
}  // namespace invert::test
