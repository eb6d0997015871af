#include "tests/support/lattice_fixture.hpp"

#include "dirac/wilson/full_operator.hpp"

#include <algorithm>

#include "comms/mpi_library.hpp"

namespace invert::test {
namespace {

std::int64_t get_global_site(const Geometry& geometry, int site) {
  return geometry.get_global_index(from_lexicographic(site, geometry.get_local_extent()));
}

}  // namespace

Communicator get_world() { return Communicator::world(); }

void ExecutorTest::SetUp() {
  const auto has_word = [&](const std::string& word) { return GetParam().find(word) != std::string::npos; };
  for (const TransportKind kind : {TransportKind::kP2p, TransportKind::kRma, TransportKind::kQmp}) {
    if (has_word(to_string(kind))) transport_ = {kind, has_word("gdr"), has_word("spare")};
  }
  transport_.force_system_scope = has_word("system");
  if (transport_.kind == TransportKind::kQmp && INVERT_HAS_QMP == 0) GTEST_SKIP() << "this build has no QMP";
  if (transport_.gpu_buffers && !is_mpi_cuda_aware()) GTEST_SKIP() << "this MPI is not CUDA-aware";

  if (has_word("cuda")) {
    const DeviceQueryResult gpus = query_devices();
    if (gpus.count == 0) GTEST_SKIP() << gpus.error_message;
    executor_ = make_cuda_executor(get_world().get_rank() % gpus.count);
  } else {
    const int bytes = has_word("cpu") ? list_vector_widths().front() : std::stoi(GetParam().substr(4));
    if (std::ranges::count(list_vector_widths(), bytes) == 0)
      GTEST_SKIP() << "this processor has no vectors of " << bytes << " bytes";
    executor_ = make_cpu_executor(bytes);
  }
}

std::vector<Link> select_local_links(const reference::Gauge& links, const Geometry& geometry) {
  std::vector<Link> local;
  for (int site = 0; site < geometry.get_volume(); ++site) {
    for (int mu = 0; mu < kDims; ++mu) {
      Link& u = local.emplace_back();
      for (int i = 0; i < Link::kSize; ++i) {
        const auto entry = links(static_cast<int>(get_global_site(geometry, site)), mu)(i / kColours, i % kColours);
        u[i] = {entry.real(), entry.imag()};
      }
    }
  }
  return local;
}

std::vector<Link> download_links(const GaugeField& gauge) {
  const Geometry& geometry = gauge.get_lattice().get_geometry();
  const std::size_t slice_size = std::size_t{kDims} * geometry.get_slice_volume();
  std::vector<Link> links(slice_size * geometry.get_local_extent()[kTime]);
  for (int t = 0; t < geometry.get_local_extent()[kTime]; ++t)
    gauge.download_time_slice(t, std::span(links).subspan(t * slice_size, slice_size));
  return links;
}

std::vector<std::complex<double>> download_values(const Field& field) {
  const FieldDescriptor& descriptor = field.get_descriptor();
  const std::size_t volume = descriptor.lattice->get_geometry().get_volume();
  std::vector<std::complex<double>> values(volume * descriptor.component_count * descriptor.rhs_count);
  field.download(values);
  return values;
}

WilsonParameters make_wilson_parameters(const reference::Action& action) {
  TimeBoundary boundary = action.time_phase < 0 ? TimeBoundary::kAntiperiodic : TimeBoundary::kPeriodic;
  if (action.time_phase == 0) boundary = TimeBoundary::kDirichlet;
  return {.kappa = 1 / (8 + 2 * action.mass),
          .csw = action.csw,
          .time_boundary = action.is_open ? TimeBoundary::kOpen : boundary,
          .mu = action.mu,
          .anisotropy = action.anisotropy,
          .nu = action.nu,
          .csw_t = action.csw_t,
          .theta = action.theta,
          .boundary_cf = action.boundary_cf};
}

SolverParameters make_solver_parameters(Precision sloppy, int link_reals) {
  const LinkFormat precise{Precision::kDouble, link_reals};
  return {.stored = precise, .precise = precise, .sloppy = {sloppy, link_reals}};
}

LatticeFixture::LatticeFixture(std::shared_ptr<Executor> executor, reference::Gauge links, const Layout& layout)
    : links_(std::move(links)),
      decomposition_(
          decompose({.global = links_.lattice.extent, .grid = layout.grid, .extra_partition = layout.partition},
                    get_world().size())),
      context_(std::move(executor), get_world(), decomposition_, {.transport = layout.transport}),
      lattice_(context_, decomposition_.local),
      gauge_(lattice_) {
  gauge_.upload(select_local_links(links_, get_geometry()));
}

Field LatticeFixture::make_field(int rhs_count) {
  return Field(make_spinor_descriptor(lattice_, kAllSites, Precision::kDouble, rhs_count));
}

Field LatticeFixture::scatter(const std::vector<Fermion>& fermions) {
  std::vector<std::complex<double>> values;
  for (const Fermion& psi : fermions) {
    for (int site = 0; site < get_geometry().get_volume(); ++site)
      std::copy_n(&psi[kSpinColours * get_global_site(get_geometry(), site)], kSpinColours, std::back_inserter(values));
  }
  Field field = make_field(static_cast<int>(fermions.size()));
  field.upload(values);
  return field;
}

std::vector<Fermion> LatticeFixture::gather(const Field& field) {
  const std::vector<std::complex<double>> values = download_values(field);
  std::vector<Fermion> fermions(field.get_rhs_count(),
                                Fermion::Zero(Eigen::Index{kSpinColours} * links_.lattice.get_volume()));
  auto next = values.begin();
  for (Fermion& psi : fermions) {
    for (int site = 0; site < get_geometry().get_volume(); ++site, next += kSpinColours)
      std::copy_n(next, kSpinColours, &psi[kSpinColours * get_global_site(get_geometry(), site)]);
    context_.get_ranks().sum({reinterpret_cast<double*>(psi.data()), static_cast<std::size_t>(2 * psi.size())});
  }
  return fermions;
}

std::vector<Fermion> LatticeFixture::apply(const reference::Action& action, LinkFormat format,
                                           const std::vector<Fermion>& psi) {
  WilsonMatrix matrix(gauge_, make_wilson_parameters(action));
  FullWilsonOperator wilson(matrix, format, static_cast<int>(psi.size()));
  Field field = scatter(psi);
  Field in(wilson.get_descriptor());
  Field out(wilson.get_descriptor());
  copy_field(in, field);
  wilson.apply(out, in);
  copy_field(field, out);
  return gather(field);
}

LatticeFixture::SolveResult LatticeFixture::solve(const reference::Action& action, SolverParameters parameters,
                                                  const std::vector<Fermion>& b) {
  WilsonMatrix matrix(gauge_, make_wilson_parameters(action));
  const Field source = scatter(b);
  Field x(source.get_descriptor());
  parameters.batch_size = source.get_rhs_count();
  StoppingCriterion criterion = StoppingCriterion::make_residual(parameters.tolerance, parameters.max_iterations);
  criterion.time_slices = TimeSliceAccuracy::kTolerance;
  SolveReport report = EvenOddSolver(matrix, parameters).solve(x, source, criterion);
  return {gather(x), std::move(report)};
}

LatticeFixture::SolveResult LatticeFixture::solve_and_check(const reference::Action& action,
                                                            const SolverParameters& parameters,
                                                            const std::vector<Fermion>& b) {
  SolveResult result = solve(action, parameters, b);
  for (std::size_t rhs = 0; rhs < b.size(); ++rhs) {
    SCOPED_TRACE(testing::Message() << "rhs " << rhs << ", iterations in " << to_string(parameters.sloppy.precision));
    EXPECT_EQ(result.report.rhs[rhs].status, SolveStatus::kConverged);
    if (!context_.get_ranks().is_root()) continue;
    const double residual = compute_relative_error(reference::apply(links_, action, result.x[rhs]), b[rhs]);
    EXPECT_LT(residual, parameters.tolerance);
    EXPECT_NEAR(result.report.rhs[rhs].true_residual, residual, 1e-2 * parameters.tolerance);
  }
  return result;
}

}  // namespace invert::test
