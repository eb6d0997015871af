// Shared by the library tests: a fixture for each executor and transport, and conversions of the reference fields.
#pragma once

#include <gtest/gtest.h>

#include "solver/even_odd_solver.hpp"
#include "tests/support/reference.hpp"

namespace invert::test {

using reference::Fermion;

inline constexpr Coord kSmall{4, 4, 4, 6};
inline constexpr reference::Lattice kSmallLattice{kSmall};

// Collective.
Communicator get_world();

// Runs a test on the executor that its parameter names, with the transport that may follow an underscore. The test is
// skipped if this machine or this build lacks either.
class ExecutorTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  const std::shared_ptr<Executor>& get_executor() const { return executor_; }
  const TransportOptions& get_transport() const { return transport_; }
  // On all ranks of the job. Collective.
  Context make_context(const Decomposition& decomposition) const {
    return {executor_, get_world(), decomposition, {.transport = transport_}};
  }

 private:
  std::shared_ptr<Executor> executor_;
  TransportOptions transport_;
};

// Follows `using Suite = ExecutorTest;`.
#define INVERT_ON_EACH_EXECUTOR(Suite)                                                     \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("simd16", "simd32", "simd64", "cuda"), \
                           [](const auto& test) { return test.param; })

// "spare", "gdr" and "system" set has_spare_core, gpu_buffers and force_system_scope of the TransportOptions.
#define INVERT_ON_EACH_TRANSPORT(Suite)                                                                             \
  INSTANTIATE_TEST_SUITE_P(, Suite,                                                                                 \
                           testing::Values("cpu_direct", "cpu_p2p", "cpu_rma", "cpu_qmp", "simd16_p2p_spare",       \
                                           "simd16_rma_spare", "cuda_direct", "cuda_direct_system", "cuda_p2p",     \
                                           "cuda_rma", "cuda_qmp", "cuda_p2p_gdr", "cuda_rma_gdr", "cuda_qmp_gdr"), \
                           [](const auto& test) { return test.param; })

struct Layout {
  Coord grid{1, 1, 1, 1};
  int partition = 0;
  TransportOptions transport;
};

// A reference gauge field, distributed over all ranks of the job. Every rank holds the whole of each reference field.
class LatticeFixture {
 public:
  LatticeFixture(std::shared_ptr<Executor> executor, reference::Gauge links, const Layout& layout = {});

  Context& get_context() { return context_; }
  Lattice& get_lattice() { return lattice_; }
  const Geometry& get_geometry() const { return lattice_.get_geometry(); }
  GaugeField& get_gauge() { return gauge_; }
  const reference::Gauge& get_links() const { return links_; }

  // These three take or return spinor fields on all sites, in double precision.
  Field make_field(int rhs_count);
  Field scatter(const std::vector<Fermion>& fermions);
  std::vector<Fermion> gather(const Field& field);

  // M psi in mass normalisation, by a FullWilsonOperator in `format`.
  std::vector<Fermion> apply(const reference::Action& action, LinkFormat format, const std::vector<Fermion>& psi);

  struct SolveResult {
    std::vector<Fermion> x;
    SolveReport report;
  };
  // As one batch, with TimeSliceAccuracy::kTolerance.
  SolveResult solve(const reference::Action& action, SolverParameters parameters, const std::vector<Fermion>& b);
  // Also expects every right-hand side to converge, as verified with the reference operator.
  SolveResult solve_and_check(const reference::Action& action, const SolverParameters& parameters,
                              const std::vector<Fermion>& b);

 private:
  reference::Gauge links_;
  Decomposition decomposition_;
  Context context_;
  Lattice lattice_;
  GaugeField gauge_;
};

// All three return the local block, with x fastest.
std::vector<Link> select_local_links(const reference::Gauge& links, const Geometry& geometry);
std::vector<Link> download_links(const GaugeField& gauge);
std::vector<std::complex<double>> download_values(const Field& field);

// Each feature alone, and all together with Wilson and with clover fermions.
inline const std::vector<reference::Action> kActions{
    {.time_phase = 0},
    {.is_open = true},
    {.is_open = true, .boundary_cf = 1.3},
    {.theta = {0.7, -2.1, 4.0}},
    {.anisotropy = 2.464, .nu = 0.95},
    {.csw = 0.9, .anisotropy = 3.5, .nu = 1.2, .csw_t = 1.4},
    {.mu = 0.3},
    {.csw = 1.3, .mu = -0.2},
    {.time_phase = 0, .mu = -0.4, .anisotropy = 0.8, .theta = {0, 3, -1}},
    {.csw = 1.1,
     .mu = 0.25,
     .anisotropy = 1.7,
     .nu = 1.1,
     .csw_t = 0.6,
     .theta = {1, 2, -3},
     .is_open = true,
     .boundary_cf = 0.8}};

WilsonParameters make_wilson_parameters(const reference::Action& action);
SolverParameters make_solver_parameters(Precision sloppy, int link_reals = kTwoRowLink);

inline SolverParameters with_batch_size(SolverParameters parameters, int batch_size) {
  parameters.batch_size = batch_size;
  return parameters;
}

// |a - b| / |b|. Compare it with EXPECT_LT, which a NaN fails.
inline double compute_relative_error(const Fermion& a, const Fermion& b) { return (a - b).norm() / b.norm(); }

inline constexpr std::array kPrecisions{Precision::kHalf, Precision::kSingle, Precision::kDouble};

// The bound on the relative error of one application of the operator.
constexpr double get_rounding_error(Precision precision) {
  return precision == Precision::kDouble ? 1e-14 : (precision == Precision::kSingle ? 4e-7 : 1e-4);
}

}  // namespace invert::test
