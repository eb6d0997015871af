// End-to-end runs with each back end: many ranks, two hosts, and a killed rank.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "runtime/device.hpp"
#include "tests/support/built_transports.hpp"
#include "tests/support/program.hpp"

namespace invert::test {
namespace {

using testing::HasSubstr;

// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest parameterises a fixture through a second base class
class Backend : public Program, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Program::SetUp();
    if (!is_transport_built(get_comm())) GTEST_SKIP() << "this build has no " << get_comm();
    if (get_executor() == "cuda" && query_devices().count == 0) GTEST_SKIP() << query_devices().error_message;
    // NVSHMEM needs the shares of up to 16 ranks on one GPU to add up to at most 100%.
    if (get_comm() == "nvshmem") setenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "6", 1);
  }
  void TearDown() override {
    if (get_comm() == "nvshmem") unsetenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE");
    Program::TearDown();
  }

  static std::string get_executor() { return GetParam().substr(0, GetParam().find('_')); }
  static std::string get_comm() { return GetParam().substr(GetParam().find('_') + 1); }
  static std::string make_job(const std::string& lattice) {
    return fmt::format("--target {} --lattice {} --mass 0.5 --clover-csw 1 --nsrc-tile 12 ", get_executor(), lattice);
  }
  static std::string get_comm_flag() { return "--comm " + get_comm() + " "; }
  Json solve_on_one_rank(const std::string& lattice) const {
    return get_first_solve(report(make_job(lattice)))["pion"];
  }
};

INSTANTIATE_TEST_SUITE_P(, Backend,
                         testing::Values("cpu_direct", "cpu_p2p", "cpu_rma", "cpu_qmp", "cuda_direct", "cuda_p2p",
                                         "cuda_rma", "cuda_qmp", "cuda_nccl", "cuda_nvshmem"),
                         [](const auto& test) { return test.param; });

TEST_P(Backend, MatchesSingleRank) {
  const std::string lattice = "4 4 4 24";
  const Json expected = solve_on_one_rank(lattice);
  for (const auto& [ranks, partition] : {std::pair{1, 0}, {1, 15}, {2, 0}, {3, 0}, {4, 2}}) {
    const Json json = report(make_job(lattice) + get_comm_flag() + fmt::format("--partition {}", partition), ranks);
    EXPECT_EQ(json["comm"], get_comm());
    for (const int t : {0, 1, 2, 23}) {
      EXPECT_NEAR(get_first_solve(json)["pion"][t].get<double>() / expected[t].get<double>(), 1, 1e-8)
          << ranks << " ranks";
    }
  }
}

TEST_P(Backend, MatchesSingleRankOnSixteenRanks) {
  expect_same_pion(get_first_solve(report(make_job("8 8 8 8") + get_comm_flag() + "--gridsize 4 4 1 1", 16)),
                   solve_on_one_rank("8 8 8 8"), 1e-8);
}

TEST_P(Backend, RunsWithOneGpuQueue) {
  if (get_executor() != "cuda") GTEST_SKIP() << "the setting concerns GPUs";
  EXPECT_EQ(launch(fmt::format("env CUDA_DEVICE_MAX_CONNECTIONS=1 {} {} {} --partition 15", get_mpirun(2),
                               get_program(), make_job("16 16 16 16") + get_comm_flag()))
                .exit_code,
            0);
}

TEST_P(Backend, RunsWithBlockingLaunches) {
  if (get_executor() != "cuda") GTEST_SKIP() << "the setting concerns GPUs";
  ASSERT_EQ(launch(fmt::format("env CUDA_LAUNCH_BLOCKING=1 {} {} {} --partition 15 --report r.json", get_mpirun(2),
                               get_program(), make_job("4 4 4 8") + get_comm_flag()))
                .exit_code,
            0)
      << read("stderr");
  expect_same_pion(get_first_solve(Json::parse(read("r.json"))), solve_on_one_rank("4 4 4 8"), 1e-8);
}

TEST_P(Backend, RunsOnTwoHosts) {
  if (get_comm() == "nvshmem") GTEST_SKIP() << "NVSHMEM has no transport over TCP";
  const ProcessResult result =
      launch(fmt::format("{} --mca osc {} {} {} --gridsize 1 1 2 2 --report r.json", get_binary_path("two_hosts"),
                         get_osc_components(), get_program(), make_job("8 8 8 8") + get_comm_flag()));
  if (result.exit_code == 77) GTEST_SKIP() << "network namespaces cannot be created here";
  ASSERT_EQ(result.exit_code, 0) << read("stderr");
  const Json json = Json::parse(read("r.json"));
  expect_same_pion(get_first_solve(json), solve_on_one_rank("8 8 8 8"), 1e-8);
  EXPECT_NE(json["placement"][0]["host"], json["placement"][3]["host"]);
  if (get_comm() != "direct") return;
  EXPECT_THAT(result.output, HasSubstr("8 faces go through MPI"));
  for (const Json& rank : json["placement"]) {
    for (int face = 4; face < 8; ++face) {
      const bool is_same_host = json["placement"][rank["neighbours"][face].get<int>()]["host"] == rank["host"];
      EXPECT_EQ(rank["routes"][face].get<std::string>().starts_with("MPI"), !is_same_host);
    }
  }
}

TEST_P(Backend, KilledRankAbortsJobAndLeaksNoResources) {
  const auto list_shared_memory = [] {
    std::set<std::filesystem::path> files;
    for (const auto& entry : std::filesystem::directory_iterator("/dev/shm")) files.insert(entry.path());
    return files;
  };
  const auto before = list_shared_memory();
  write("kill.sh", fmt::format(R"({} {} {} --partition 15 --benchmark 100000000 >log &
until grep -q plaquette log; do kill -0 $! && sleep 0.1 || exit 4; done
sleep 1
# The ranks are the leaves of the process tree, below any launcher proxy or wrapper.
ranks=$!
while children=$(pgrep -d , -P $ranks); do ranks=$children; done
kill -KILL ${{ranks##*,}}
wait $! && exit 2
for second in 1 2 3 4 5; do ps -o stat= -p $ranks | grep -qv Z && sleep 1 || exit 0; done
exit 3)",
                               get_mpirun(2), get_program(), make_job("8 8 8 8") + get_comm_flag()));
  EXPECT_EQ(launch("bash kill.sh").exit_code, 0) << read("stderr");
  EXPECT_THAT(list_shared_memory(), testing::IsSubsetOf(before));
  // The target is free again, once an MPS server has cleaned up after its clients.
  write("again.sh", fmt::format("for second in $(seq 10); do {} {} && exit; sleep 1; done; exit 1", get_program(),
                                make_job("4 4 4 4")));
  EXPECT_EQ(launch("bash again.sh").exit_code, 0) << read("stderr");
}

using Backends = Program;

TEST_F(Backends, DirectIsTheDefault) { EXPECT_EQ(report("--lattice 4 4 4 4")["comm"], "direct"); }

TEST_F(Backends, WindowCreationErrorSuggestsOscComponents) {
  const ProcessResult result = launch(
      fmt::format("{} --mca osc sm {} --lattice 4 4 4 8 --comm rma", get_binary_path("two_hosts"), get_program()));
  if (result.exit_code == 77) GTEST_SKIP() << "network namespaces cannot be created here";
  expect_failure(result, 1, "--mca osc " + get_osc_components());
}

TEST_F(Backends, MissingQmpErrorNamesRepository) {
  if (INVERT_HAS_QMP != 0) GTEST_SKIP() << "this build has QMP";
  expect_failure(run("--lattice 4 4 4 4 --comm qmp", 2), 1, "usqcd-software/qmp");
}

TEST_F(Backends, GpuInterconnectErrorNamesWheelOrTarget) {
  for (const std::string comm : {"nccl", "nvshmem"}) {
    expect_failure(run("--lattice 4 4 4 4 --target cpu --comm " + comm, 2), 1,
                   is_transport_built(comm) ? "needs the cuda target" : "nvidia-" + comm + "-cu13");
  }
}

TEST_F(Backends, DirectKeepsItsBitsWithNcclBetweenHosts) {
  if (!is_transport_built("nccl")) GTEST_SKIP() << "this build has no nccl";
  if (query_devices().count == 0) GTEST_SKIP() << query_devices().error_message;
  std::vector<Json> pions;
  for (const std::string interconnect : {"mpi", "nccl"}) {
    const ProcessResult result =
        launch(fmt::format("{} {} --target cuda --lattice 8 8 8 8 --gridsize 1 1 2 2 --interconnect {} --report r.json",
                           get_binary_path("two_hosts"), get_program(), interconnect));
    if (result.exit_code == 77) GTEST_SKIP() << "network namespaces cannot be created here";
    ASSERT_EQ(result.exit_code, 0) << read("stderr");
    if (result.output.contains("without MPS")) GTEST_SKIP() << "the ranks share a GPU without MPS";
    EXPECT_EQ(result.output.contains("faces go through MPI"), interconnect == "mpi") << result.output;
    pions.push_back(get_first_solve(Json::parse(read("r.json")))["pion"]);
  }
  EXPECT_EQ(pions[0], pions[1]);
}

TEST_F(Backends, RejectsGdrWithoutGpu) {
  const std::string job = get_program() + " --lattice 4 4 4 4 --target cpu --comm p2p";
  expect_failure(launch(fmt::format("{0} {1} : -n 1 {1} --gdr", get_mpirun(1), job)), 1, "--gdr needs");
}

}  // namespace
}  // namespace invert::test
