// invert --self-test: its runs, its flags, its reference problem, and the criteria of its comparison.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <omp.h>

#include <limits>

#include "app/options/options.hpp"
#include "app/report/self_test_text.hpp"
#include "app/self_test/comparison.hpp"
#include "app/self_test/transport_check.hpp"
#include "comms/mpi_session.hpp"
#include "comms/transport_kinds.hpp"
#include "tests/support/program.hpp"

namespace invert::test {
namespace {

using testing::HasSubstr;
using testing::Optional;

class SelfTestRun : public Program {
 protected:
  static const Json& get_back_end(const Json& report, const std::string& comm) {
    for (const Json& check : report.at("self_test").at("back_ends")) {
      if (check.at("comm") == comm) return check;
    }
    throw std::out_of_range("the report has no back end " + comm);
  }

  static void expect_agreement(const Json& report, const std::string& comm, int rank_count) {
    SCOPED_TRACE(comm);
    const Json& check = get_back_end(report, comm);
    ASSERT_EQ(check.at("status"), "agrees") << check.value("reason", "");
    EXPECT_LT(check.at("deviation").get<double>(), 1e-10);
    EXPECT_EQ(check.at("placement").size(), rank_count);
    EXPECT_EQ(check.contains("sum_latency_us"), rank_count > 1);
    EXPECT_EQ(check.at("exchanges").size(), kDims);
    for (const Json& exchange : check.at("exchanges")) {
      EXPECT_GT(exchange.at("latency_us").get<double>(), 0);
      EXPECT_GT(exchange.at("gb_per_second").get<double>(), 0);
    }
  }
};

// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest parameterises a fixture through a second base class
class SelfTestOnRanks : public SelfTestRun, public testing::WithParamInterface<int> {};

INSTANTIATE_TEST_SUITE_P(, SelfTestOnRanks, testing::Values(1, 2, 3, 4), testing::PrintToStringParamName());

TEST_P(SelfTestOnRanks, AllAvailableBackEndsAgree) {
  ASSERT_EQ(launch(fmt::format("env OMP_NUM_THREADS=1 {} {} --self-test --report r.json", get_mpirun(GetParam()),
                               get_program()))
                .exit_code,
            0)
      << read("stderr");
  const Json json = Json::parse(read("r.json"));
  EXPECT_EQ(json.at("self_test").at("passed"), true);
  EXPECT_EQ(json.at("self_test").at("back_ends").size(), kTransportKinds.size());
  EXPECT_EQ(json.at("partition"), 15);
  for (const char* comm : {"direct", "p2p", "rma"}) expect_agreement(json, comm, GetParam());
  const std::string output = read("stdout");
  EXPECT_THAT(output, HasSubstr("self-test passed: direct agrees, p2p agrees, rma agrees"));
  EXPECT_THAT(output, HasSubstr(fmt::format("shared memory ({} faces)", 2 * GetParam())));
  if (INVERT_HAS_QMP != 0) return expect_agreement(json, "qmp", GetParam());
  EXPECT_EQ(get_back_end(json, "qmp").at("status"), "unavailable");
  EXPECT_THAT(output, HasSubstr("qmp\n  unavailable: this build has no QMP"));
}

// Between hosts, the component sm cannot create the windows of rma.
TEST_F(SelfTestRun, NamesDataPathsAndUnavailableBackEndOnTwoHosts) {
  const ProcessResult result = launch(
      fmt::format("{} --mca osc sm {} --self-test --report r.json", get_binary_path("two_hosts"), get_program()));
  if (result.exit_code == 77) GTEST_SKIP() << "network namespaces cannot be created here";
  ASSERT_EQ(result.exit_code, 0) << read("stderr");
  const Json json = Json::parse(read("r.json"));
  for (const char* comm : {"direct", "p2p"}) expect_agreement(json, comm, 4);
  EXPECT_THAT(result.output, HasSubstr("4 ranks on 2 hosts"));
  EXPECT_THAT(get_back_end(json, "direct").at("placement").dump(),
              testing::AllOf(HasSubstr("MPI messages"), HasSubstr("shared memory")));
  EXPECT_EQ(get_back_end(json, "rma").at("status"), "unavailable");
  EXPECT_THAT(get_back_end(json, "rma").value("reason", ""), HasSubstr("--mca osc " + get_osc_components()));
}

TEST_F(SelfTestRun, ObeysCommAndGridsizeAndReplacesItsReport) {
  write("r.json", R"({"lattice": [], "gridsize": [], "self_test": {}})");
  const ProcessResult result = run("--self-test --comm p2p --gridsize 2 1 1 1 --verbosity silent --report r.json", 2);
  ASSERT_EQ(result.exit_code, 0) << read("stderr");
  EXPECT_EQ(result.output, "");
  const Json json = Json::parse(read("r.json"));
  EXPECT_EQ(json.at("lattice"), Json({16, 8, 8, 8}));
  EXPECT_EQ(json.at("self_test").at("back_ends").size(), 1);
  expect_agreement(json, "p2p", 2);
}

TEST_F(SelfTestRun, FailsIfNoBackEndIsAvailable) {
  const ProcessResult result = run("--self-test --target cpu --gdr");
  expect_failure(result, 1, "no back end could be checked");
  EXPECT_THAT(result.output, HasSubstr("unavailable: --gdr needs"));
}

TEST_F(SelfTestRun, FailsAndReportsAtItsTimeLimit) {
  expect_failure(run("--self-test --time-limit 0:00:00 --report r.json"), 1, "did not finish within the --time-limit");
  const Json json = Json::parse(read("r.json")).at("self_test");
  EXPECT_EQ(json.at("passed"), false);
  EXPECT_THAT(json.value("error", ""), HasSubstr("--time-limit"));
}

TEST_F(SelfTestRun, RejectsFlagsThatCannotAffectIt) {
  write("job.toml", "self-test = true\nbeta = 6.0\n");
  for (const auto& [arguments, expected] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"--mass", "0.1"}, "--mass: it solves a fixed problem"},
           {{"--mg-setup-tol", "0", "1e-6"}, "--mg-setup-tol: it solves a fixed problem"},
           {{path("job.toml")}, "--beta: it solves a fixed problem"},
           {{"--lattice", "8", "8", "8", "8"}, "--lattice: it sizes the lattice"},
           {{"--xdim", "8"}, "--xdim: it sizes the lattice"},
           {{"--output", "out"}, "--output: it writes no fields"},
           {{"--comm-sweep"}, "--comm-sweep: that flag belongs to another kind of run"}}) {
    std::vector<std::string> command_line = arguments;
    command_line.emplace_back("--self-test");
    EXPECT_THAT([&] { parse_options(command_line); },
                testing::ThrowsMessage<UsageError>(HasSubstr("--self-test cannot have " + expected)));
  }
}

TEST(SelfTestProblem, GridDividesAsManyDirectionsAsPossible) {
  for (const auto& [rank_count, grid] : std::vector<std::pair<int, Coord>>{
           {1, {1, 1, 1, 1}}, {4, {1, 1, 2, 2}}, {16, {2, 2, 2, 2}}, {997, {1, 1, 1, 997}}, {1000, {5, 5, 5, 8}}}) {
    const Decomposition decomposition = decompose_self_test(rank_count);
    EXPECT_EQ(decomposition.grid, grid);
    EXPECT_EQ(decomposition.local, (Coord{8, 8, 8, 8}));
  }
  EXPECT_THROW(decompose_self_test(2, Coord{1, 1, 1, 3}), UsageError);
}

TEST(SelfTestProblem, BlocksOfDifferentRanksDiffer) {
  const BlockProblem cell = make_cell_problem();
  const Coord global = decompose_self_test(1000).global;
  const BlockProblem first = transform_cell_problem(cell, {0, 0, 0, 0}, global);
  const BlockProblem last = transform_cell_problem(cell, {32, 32, 32, 56}, global);
  EXPECT_GT(compute_deviation(first.links, last.links), 1);
  EXPECT_GT(compute_deviation(first.source, last.source), 1);
}

constexpr SolveSummary kOneRankSolve{true, 60, Precision::kHalf};

TEST(SelfTestComparison, FailsOnOneWrongOrNonFiniteValue) {
  const std::vector<std::complex<double>> expected(10'000, {1, -1});
  const auto compare_with_error = [&](double error) {
    std::vector<std::complex<double>> actual = expected;
    actual[1234] += error;
    return find_disagreement(kOneRankSolve, {compute_deviation(actual, expected), 3}, kOneRankSolve);
  };
  EXPECT_EQ(compare_with_error(1e-12), std::nullopt);
  EXPECT_THAT(compare_with_error(1e-6), Optional(HasSubstr("by 7.1e-09 on rank 3")));
  for (const double error : {std::numeric_limits<double>::quiet_NaN(), std::numeric_limits<double>::infinity()})
    EXPECT_THAT(compare_with_error(error), Optional(HasSubstr("a NaN or an infinity on rank 3")));
}

TEST(SelfTestComparison, FailsOnSlowerConvergenceToTheSameSolution) {
  const auto compare = [](const SolveSummary& solve) { return find_disagreement(solve, {0, 0}, kOneRankSolve); };
  EXPECT_EQ(compare({true, 64, Precision::kHalf}), std::nullopt);
  EXPECT_THAT(compare({false, 60, Precision::kHalf}), Optional(HasSubstr("did not converge")));
  EXPECT_THAT(compare({true, 60, Precision::kSingle}), Optional(HasSubstr("ended in single precision")));
  EXPECT_THAT(compare({true, 120, Precision::kHalf}), Optional(HasSubstr("took 120 iterations, but 60")));
}

// Prints the check of p2p against a reference in which one value is off by 1e-6.
void print_check_against_wrong_reference() {
  const MpiSession mpi;
  omp_set_num_threads(1);
  ReferenceSolution reference = solve_reference();
  reference.cell.solution.back() += 1e-6;
  const TransportCheck check = check_transport(api::Context({.sets_thread_count = false}), decompose_self_test(1),
                                               {.transport = TransportKind::kP2p}, reference, Communicator::world());
  std::fputs(describe_transport_check(check).c_str(), stderr);
}

// MPI is initialised in a subprocess, since it would alter the environment of the jobs that other tests launch.
TEST(SelfTestComparison, FailsBackEndThatDisagreesWithReference) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((print_check_against_wrong_reference(), std::_Exit(0)), testing::ExitedWithCode(0),
              "failed: the solution deviates from the one-rank solution by .* on rank 0");
}

TEST(SelfTestComparison, OneFailedBackEndFailsTheVerdict) {
  SelfTestResult result{
      .checks = {{TransportKind::kDirect, CheckStatus::kAgrees}, {TransportKind::kQmp, CheckStatus::kUnavailable}}};
  EXPECT_TRUE(result.has_passed());
  result.checks.push_back({TransportKind::kRma, CheckStatus::kFailed});
  EXPECT_FALSE(result.has_passed());
}

}  // namespace
}  // namespace invert::test
