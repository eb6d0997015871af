// The public interface. The fixture only selects the target and the transport.
#include <gmock/gmock.h>

#include "api/invert.hpp"
#include "tests/support/lattice_fixture.hpp"
#include "tests/support/reference.hpp"

namespace invert::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using HostArray = std::vector<std::complex<double>>;

constexpr reference::Lattice kApiLattice{{4, 4, 4, 6}};
constexpr int kSiteSize = 12;
constexpr reference::Action kApiAction{.mass = 0.2, .csw = 1.0};
constexpr WilsonParameters kApiWilson{.kappa = convert_mass_to_kappa(kApiAction.mass), .csw = kApiAction.csw};

// The global index of each site of this rank's block.
std::vector<int> list_global_sites(const api::Lattice& lattice) {
  const Coord& local = lattice.get_decomposition().local;
  std::vector<int> sites;
  for (int site = 0; site < compute_volume(local); ++site) {
    Coord x = from_lexicographic(site, local);
    for (int mu = 0; mu < kDims; ++mu) x[mu] += lattice.get_origin()[mu];
    sites.push_back(static_cast<int>(to_lexicographic(x, kApiLattice.extent)));
  }
  return sites;
}

void upload_reference_links(api::GaugeField& gauge, const reference::Gauge& links) {
  HostArray values;
  for (const int site : list_global_sites(gauge.get_lattice())) {
    for (int mu = 0; mu < kDims; ++mu) {
      for (int entry = 0; entry < 9; ++entry) values.push_back(links(site, mu)(entry / 3, entry % 3));
    }
  }
  gauge.set_links(values);
}

reference::Fermion make_global_source(int rhs) { return reference::random_fermion(kApiLattice, 10 + rhs); }

HostArray make_local_source(const api::Lattice& lattice, int rhs_count) {
  HostArray values;
  for (int rhs = 0; rhs < rhs_count; ++rhs) {
    const reference::Fermion source = make_global_source(rhs);
    for (const int site : list_global_sites(lattice)) {
      for (int component = 0; component < kSiteSize; ++component)
        values.push_back(source[kSiteSize * site + component]);
    }
  }
  return values;
}

// Solves for `rhs_count` random sources on the links of `seed`, and checks each solution with the reference operator.
void check_api_solve(const api::Lattice& lattice, MPI_Comm communicator, unsigned seed, const SolverOptions& options,
                     int rhs_count) {
  const reference::Gauge links = reference::random_gauge(kApiLattice.extent, seed);
  api::GaugeField gauge(lattice);
  upload_reference_links(gauge, links);
  const HostArray source = make_local_source(lattice, rhs_count);
  HostArray solution(source.size());
  const SolveReport report = api::Solver(gauge, kApiWilson, options).solve(source, solution);
  EXPECT_TRUE(report.is_converged());
  ASSERT_EQ(std::ssize(report.rhs), rhs_count);

  auto next_value = solution.begin();
  for (int rhs = 0; rhs < rhs_count; ++rhs) {
    const reference::Fermion b = make_global_source(rhs);
    reference::Fermion x = reference::Fermion::Zero(b.size());
    for (const int site : list_global_sites(lattice)) {
      for (int component = 0; component < kSiteSize; ++component) x[kSiteSize * site + component] = *next_value++;
    }
    MPI_Allreduce(MPI_IN_PLACE, x.data(), static_cast<int>(2 * x.size()), MPI_DOUBLE, MPI_SUM, communicator);
    const double residual = (reference::apply(links, kApiAction, x) - b).norm() / b.norm();
    EXPECT_LT(residual, options.get_tolerance()) << "rhs " << rhs;
    EXPECT_NEAR(report.rhs[rhs].true_residual, residual, 1e-2 * options.get_tolerance()) << "rhs " << rhs;
  }
}

class ApiTest : public ExecutorTest {
 protected:
  api::Context make_api_context(MPI_Comm communicator = MPI_COMM_WORLD) {
    const bool is_gpu = GetParam().starts_with("cuda");
    return api::Context({.communicator = communicator,
                         .target = is_gpu ? api::TargetKind::kCuda : api::TargetKind::kCpu,
                         .vector_bits = GetParam().starts_with("simd16") ? std::optional(128) : std::nullopt,
                         .sets_thread_count = false});
  }
  api::Lattice make_api_lattice(MPI_Comm communicator = MPI_COMM_WORLD) {
    int rank_count = 0;
    MPI_Comm_size(communicator, &rank_count);
    return {make_api_context(communicator),
            decompose({.global = kApiLattice.extent, .extra_partition = 1 << kTime}, rank_count),
            {.transport = get_transport().kind, .gpu_buffers = get_transport().gpu_buffers}};
  }
};
INVERT_ON_EACH_TRANSPORT(ApiTest);

TEST_P(ApiTest, SolvesForTheCallersSource) { check_api_solve(make_api_lattice(), MPI_COMM_WORLD, 1, {}, 1); }

TEST_P(ApiTest, SolvesMoreRightHandSidesThanTheBatchSize) {
  check_api_solve(make_api_lattice(), MPI_COMM_WORLD, 2, {.method = Method::kBicgstab, .batch_size = 2}, 3);
}

// Rank 0 and the other ranks solve different systems at the same time.
TEST_P(ApiTest, RunsOnASplitCommunicator) {
  int rank = 0;
  int rank_count = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
  const int colour = rank == 0 ? 0 : 1;
  MPI_Comm group = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, colour, -rank, &group);
  const TransportKind transport = get_transport().kind;
  if (transport == TransportKind::kNvshmem) make_api_lattice();  // which binds NVSHMEM to all ranks
  if ((transport == TransportKind::kQmp || transport == TransportKind::kNvshmem) && rank_count > 1) {
    EXPECT_THAT([&] { make_api_lattice(group); }, ThrowsMessage<CollectiveError>(HasSubstr("`communicator`")));
  } else {
    check_api_solve(make_api_lattice(group), group, 3 + colour, {}, 1 + colour);
  }
  MPI_Comm_free(&group);
}

TEST_P(ApiTest, ReusedSolverMatchesANewOne) {
  api::GaugeField gauge(make_api_lattice());
  gauge.set_random(5);
  WilsonParameters wilson = kApiWilson;
  api::Solver solver(gauge, wilson);
  const HostArray source = make_local_source(gauge.get_lattice(), 1);
  HostArray solution(source.size());
  const auto compare_with_new_solver = [&] {
    const HostArray previous = solution;
    HostArray expected(source.size());
    const SolveReport report = solver.solve(source, solution);
    const SolveReport expected_report = api::Solver(gauge, wilson).solve(source, expected);
    EXPECT_TRUE(report.is_converged());
    EXPECT_EQ(report.rhs.at(0).iterations, expected_report.rhs.at(0).iterations);
    EXPECT_TRUE(solution == expected);
    EXPECT_FALSE(solution == previous);
  };
  solver.solve(source, solution);
  {
    SCOPED_TRACE("after set_kappa");
    wilson.kappa = 0.1;
    solver.set_kappa(wilson.kappa);
    compare_with_new_solver();
  }
  SCOPED_TRACE("after set_links");
  upload_reference_links(gauge, reference::random_gauge(kApiLattice.extent, 6));
  compare_with_new_solver();
}

TEST_P(ApiTest, ErrorsNameTheParameter) {
  const auto expect_usage_error = [](const std::string& name, const std::function<void()>& call) {
    EXPECT_THAT(call, ThrowsMessage<UsageError>(HasSubstr("`" + name + "`")));
  };
  api::GaugeField gauge(make_api_lattice());
  expect_usage_error("gauge", [&] { api::Solver(gauge, kApiWilson); });
  expect_usage_error("links", [&] { gauge.set_links(HostArray(7)); });
  gauge.set_unit();
  expect_usage_error("beta", [&] { gauge.run_heatbath_sweep(-1, 1, 0); });
  expect_usage_error("kappa", [&] { api::Solver(gauge, {.kappa = 0}); });
  expect_usage_error("csw", [&] { api::Solver(gauge, {.kappa = 0.1, .csw = std::nan("")}); });
  for (const auto& [name, options] : std::vector<std::pair<std::string, SolverOptions>>{
           {"method", {.method = Method::kGcr}},
           {"tolerance", {.tolerance = std::nan("")}},
           {"max_iterations", {.max_iterations = 0}},
           {"precision", {.precision = Precision::kHalf}},
           {"sloppy_precision", {.precision = Precision::kSingle, .sloppy_precision = Precision::kDouble}},
           {"link_reals", {.link_reals = 8}},
           {"batch_size", {.batch_size = kMaxRhsCount + 1}}})
    expect_usage_error(name, [&] { api::Solver(gauge, kApiWilson, options); });
  expect_usage_error("vector_bits", [] {
    api::Context({.target = api::TargetKind::kCpu, .vector_bits = 100, .sets_thread_count = false});
  });
  expect_usage_error("decomposition",
                     [&] { api::Lattice(make_api_context(), decompose({.local = kApiLattice.extent}, 64)); });

  api::Solver solver(gauge, kApiWilson);
  const HostArray source = make_local_source(gauge.get_lattice(), 1);
  HostArray solution(source.size() + 1);
  expect_usage_error("kappa", [&] { solver.set_kappa(-1); });
  expect_usage_error("solution", [&] { solver.solve(source, solution); });
  solution.pop_back();
  EXPECT_TRUE(solver.solve(source, solution).is_converged());
}

}  // namespace
}  // namespace invert::test
