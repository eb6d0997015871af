// File systems, launchers and limits that differ from a workstation's. strace injects the failures of system calls.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <map>
#include <set>

#include "comms/mpi_library.hpp"
#include "runtime/host_memory.hpp"
#include "tests/support/program.hpp"

namespace invert::test {
namespace {

using testing::HasSubstr;

const std::string kClusterJob = " --target cpu --lattice 4 4 4 8 --beta 5.7 --sweeps 1 --mass 0.5 ";

class FileSystem : public Program {
 protected:
  void SetUp() override {
    Program::SetUp();
    if (launch("strace true").exit_code != 0) GTEST_SKIP() << "strace cannot run here";
  }

  // Each process logs the `calls` to trace.PID. `failure` is strace's description of what they return.
  static std::string wrap_in_strace(const std::string& calls, const std::string& failure = "") {
    return fmt::format("strace -ff --seccomp-bpf -y -s 0 -o trace -e trace={} {} {}", calls,
                       failure.empty() ? "" : "-e inject=" + failure, get_program());
  }

  struct TracedWrite {
    std::string process;
    std::size_t offset;
    std::size_t size;
  };

  std::vector<TracedWrite> read_traced_writes() const {
    std::vector<TracedWrite> writes;
    for (const auto& entry : std::filesystem::directory_iterator(path(""))) {
      std::ifstream log(entry.path().stem() == "trace" ? entry.path() : "");
      for (std::string line; std::getline(log, line);) {
        TracedWrite call{entry.path().extension()};
        // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the values fit in size_t
        if (std::sscanf(line.c_str(), "pwrite64(%*[^,], %*[^,], %20zu, %20zu", &call.size, &call.offset) == 2 &&
            line.contains(".part>"))
          writes.push_back(call);
      }
    }
    return writes;
  }
};

TEST_F(FileSystem, RunsWithoutFileLocks) {
  const std::string job = kClusterJob + "--save-gauge cfg.h5 --save-propagator --output out --report r.json";
  for (const auto& [error, status] : {std::pair{"ENOLCK", "converged"}, {"524", "skipped"}}) {
    ASSERT_EQ(launch(wrap_in_strace("flock", fmt::format("flock:error={}", error)) + job).exit_code, 0)
        << read("stderr");
    EXPECT_EQ(get_first_solve(Json::parse(read("r.json")))["status"], status);
  }
  EXPECT_EQ(launch(wrap_in_strace("flock", "flock:error=ENOLCK") + " --load-gauge cfg.h5 --mass 0.5").exit_code, 0);
}

TEST_F(FileSystem, RejectsMissingHardLinksAtStartup) {
  for (const char* flags : {"--output out", "--output new --dry-run", "--save-gauge cfg.h5"}) {
    const ProcessResult result =
        launch(wrap_in_strace("?link,linkat", "?link,linkat:error=EPERM") + kClusterJob + flags);
    expect_failure(result, 1, "needs a file system with hard links");
    EXPECT_EQ(result.output, "");
  }
  EXPECT_THAT(list_files("", ".part"), testing::IsEmpty());
}

TEST_F(FileSystem, MissingFallocateCausesNoExtraWrites) {
  ASSERT_EQ(
      launch(wrap_in_strace("fallocate,pwrite64", "fallocate:error=EOPNOTSUPP") + kClusterJob + "--save-gauge cfg.h5")
          .exit_code,
      0);
  EXPECT_THAT(read_traced_writes(), testing::SizeIs(testing::AllOf(testing::Gt(0), testing::Lt(25))));
}

// The field is written in one call for each time slice, between the calls for the metadata.
TEST_F(FileSystem, LostWritePreventsCommit) {
  ASSERT_EQ(launch(wrap_in_strace("pwrite64") + kClusterJob + "--save-gauge intact.h5").exit_code, 0);
  constexpr std::size_t kSliceBytes = 576UZ * 4 * 4 * 4;
  const std::vector<TracedWrite> writes = read_traced_writes();
  const auto call = std::ranges::find(writes, kSliceBytes, &TracedWrite::size) - writes.begin() + 4;
  expect_failure(launch(wrap_in_strace("pwrite64", fmt::format("pwrite64:retval={}:when={}", kSliceBytes, call)) +
                        kClusterJob + "--save-gauge cfg.h5"),
                 1, "does not read back as written");
  EXPECT_FALSE(std::filesystem::exists(path("cfg.h5")));
}

// The root rank writes metadata before and after the others write, so only the pages of the field count.
TEST_F(FileSystem, EachPageOfAFieldHasOneWriter) {
  ASSERT_EQ(launch(get_mpirun(4) + " " + wrap_in_strace("pwrite64") +
                   " --target cpu --lattice 12 6 6 20 --gridsize 2 1 1 2 --save-gauge cfg.h5")
                .exit_code,
            0);
  constexpr std::size_t kPageBytes = 4096;
  std::map<std::size_t, std::set<std::string>> writers_by_page;
  std::set<std::string> processes;
  for (const auto& [process, offset, size] : read_traced_writes()) {
    processes.insert(process);
    for (std::size_t page = offset / kPageBytes; page * kPageBytes < offset + size; ++page)
      writers_by_page[page].insert(process);
  }
  EXPECT_EQ(processes.size(), 4);
  EXPECT_THAT(writers_by_page, testing::Each(testing::Pair(testing::_, testing::SizeIs(1))));
}

using Cluster = Program;

TEST_F(Cluster, RejectsUnsharedOutputDirectoryAtStartup) {
  std::filesystem::create_directory(path("elsewhere"));
  const ProcessResult result = launch(fmt::format("{0} {1} : -n 1 -wdir elsewhere {1}", get_mpirun(1),
                                                  get_program() + kClusterJob + "--save-propagator --output out"));
  expect_failure(result, 1, "shared file system");
  EXPECT_EQ(result.output, "");
}

TEST_F(Cluster, DirectFallsBackToP2pWithoutSharedWindows) {
  if (query_open_mpi_version() == 0) GTEST_SKIP() << "the settings are those of Open MPI";
  const Json expected = get_first_solve(report(kClusterJob))["pion"];
  for (const std::string setting : {"OMPI_MCA_osc_sm_backing_directory=./missing", "OMPI_MCA_osc=^sm"}) {
    const ProcessResult result =
        launch(fmt::format("env {} {} {} {} --report r.json", setting, get_mpirun(2), get_program(), kClusterJob));
    ASSERT_EQ(result.exit_code, 0) << setting << read("stderr");
    EXPECT_THAT(result.output, HasSubstr("direct falls back to p2p"));
    expect_same_pion(get_first_solve(Json::parse(read("r.json"))), expected, 1e-8);
  }
  expect_failure(launch(fmt::format("env OMPI_MCA_osc_sm_backing_directory=./missing {} {} {} --comm rma",
                                    get_mpirun(2), get_program(), kClusterJob)),
                 1, "cannot create a window in ./missing");
}

// The larger size holds the windows of the start-up, but not those of the solver.
TEST_F(Cluster, DirectFallsBackToP2pWhenSharedMemoryFillsUp) {
  if (query_open_mpi_version() == 0) GTEST_SKIP() << "the settings are those of Open MPI";
  if (launch("unshare -rm mount -t tmpfs none .").exit_code != 0) GTEST_SKIP() << "cannot mount a small file system";
  const Json expected = get_first_solve(report(kClusterJob))["pion"];
  std::filesystem::create_directory(path("shm"));
  for (const char* size : {"4k", "160k"}) {
    write("job.sh",
          fmt::format(
              "mount -t tmpfs -o size={} none shm\nOMPI_MCA_osc_sm_backing_directory=$PWD/shm {} {} {} --report r.json",
              size, get_mpirun(2), get_program(), kClusterJob));
    ASSERT_EQ(launch("unshare -rm bash job.sh").exit_code, 0) << size << read("stderr");
    const Json json = Json::parse(read("r.json"));
    EXPECT_THAT(json["remarks"].dump(), HasSubstr("direct falls back to p2p")) << size;
    expect_same_pion(get_first_solve(json), expected, 1e-8);
  }
}

TEST_F(Cluster, RejectsLauncherOfAnotherMpi) {
  for (const std::string variable : {"PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const std::string job = fmt::format("env {}=2 {} {}", variable, get_program(), kClusterJob);
    expect_failure(launch(job), 2, "the launcher started 2 processes (" + variable);
    EXPECT_EQ(launch(job + "--gridsize 1 1 1 1").exit_code, 0);
  }
}

TEST_F(Cluster, MemoryLimitsOfBothControlGroupVersionsApply) {
  write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n");
  write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:hugetlb,memory:/slurm/job/step\n0::/unit\n");
  EXPECT_EQ(query_available_memory(path("")), 8000 << 10);
  write("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1\n");
  write("sys/fs/cgroup/memory/slurm/job/step/memory.limit_in_bytes", "9223372036854771712\n");
  write("sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", "5000\n");
  write("sys/fs/cgroup/memory.max", "max\n");
  EXPECT_EQ(query_available_memory(path("")), 5000);
  write("sys/fs/cgroup/unit/memory.max", "4000\n");
  EXPECT_EQ(query_available_memory(path("")), 4000);
}

}  // namespace
}  // namespace invert::test
