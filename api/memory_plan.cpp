#include "api/memory_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "api/implementation.hpp"
#include "comms/gpu_sharing.hpp"
#include "comms/text.hpp"
#include "dirac/gauge/gauge_fixing.hpp"
#include "dirac/gauge/link_smearing.hpp"
#include "measure/correlators.hpp"
#include "measure/propagator_solver.hpp"
#include "solver/defaults.hpp"
#include "solver/method_selector.hpp"

namespace invert::api {
namespace {

// The rest is for rounding by the device's allocator, kernels loaded later, and MPI's buffers.
constexpr double kUsableFraction = 0.95;

// This rank's share of the free memory; the least over all ranks.
double get_usable_bytes(const Context& context, const Device& device) {
  const auto& own = Access::get(context);
  const int rank_count = GpuSharing(own.host_ranks, device).ranks_per_device;
  return kUsableFraction * own.ranks.min(static_cast<double>(device.get_free_bytes()) / rank_count);
}

// Creates the objects of the job in a context that only counts memory. A GPU gets as many propagators as fit into
// `usable_device_bytes`. With `levels`, the solver is multigrid.
MemoryPlan estimate_memory(const Context& owner, Decomposition decomposition, const LatticeOptions& options,
                           const MemoryRequest& request, const std::vector<MultigridLevel>& levels, int batch_size,
                           double usable_device_bytes) {
  // A block that 32-bit indices cannot address is extrapolated from a smaller one.
  const auto volume = static_cast<double>(compute_volume(decomposition.local));
  while (compute_volume(decomposition.local) > kMaxLocalVolume) {
    int& extent = *std::ranges::max_element(decomposition.local);
    extent = extent / 4 * 2;
  }
  const double scale = volume / static_cast<double>(compute_volume(decomposition.local));

  const Communicator& ranks = Access::get(owner).ranks;
  invert::Context context(Access::get(owner).executor, ranks, decomposition,
                          {.rank_order = options.rank_order, .is_estimating = true});
  invert::Lattice lattice(context, decomposition.local);
  invert::GaugeField gauge(lattice);
  const int slice_count = decomposition.local[kTime];
  std::list<TimeSlicePropagator> propagators;
  std::vector<const TimeSlicePropagator*> pointers(request.propagator_count);
  for (const TimeSlicePropagator*& pointer : pointers)
    pointer = &propagators.emplace_back(lattice, slice_count, MemorySpace::kPinned);
  Buffer host_links = context.allocate(
      request.loads_files ? sizeof(Link) * kDims * lattice.get_geometry().get_volume() : 0, MemorySpace::kHost);
  if (!context.is_gpu()) host_links.reset();
  std::optional<invert::GaugeField> clone;
  if (request.clones_gauge) clone.emplace(lattice);
  if (request.fixes_gauge) fix_gauge(gauge, {});
  std::list<invert::GaugeField> smeared_fields;
  for (const LinkSmearing& smearing : request.link_smearings)
    smear_links(smeared_fields.emplace_back(lattice), gauge, smearing);
  if (request.wilson) {
    const bool is_compressible = !request.loads_files || request.solver.link_reals == kTwoRowLink;
    WilsonMatrix matrix(gauge, *request.wilson);
    SolverOptions solver_options = request.solver;
    if (solver_options.method == Method::kMultigrid || !levels.empty())
      solver_options.method = levels.empty() ? Method::kCg : Method::kMultigrid;
    const SolverParameters parameters =
        resolve_parameters(solver_options, lattice, options.transport, batch_size, is_compressible);
    std::optional<Multigrid> multigrid;
    if (!levels.empty())
      multigrid.emplace(matrix, parameters.sloppy, levels, select_setup_batch_size(batch_size, context.is_gpu()));
    const PropagatorSolver solver(matrix, parameters, multigrid ? &*multigrid : nullptr);
    const invert::SourceField source({.kind = Source::kGauss}, gauge, 0);
    if (!pointers.empty()) invert::contract(gauge, pointers, {}, request.measurements, true);
  }

  const Allocator& allocator = context.get_allocator();
  MemoryPlan plan{batch_size, request.propagator_count,
                  scale * ranks.max(static_cast<double>(allocator.get_peak_device_bytes())),
                  scale * ranks.max(static_cast<double>(allocator.get_peak_host_bytes()))};
  if (!context.is_gpu() || propagators.empty()) return plan;
  const double propagator_bytes = scale * slice_count * static_cast<double>(propagators.front().get_slice_bytes());
  plan.device_propagator_count = static_cast<int>(
      std::clamp<double>((usable_device_bytes - plan.device_bytes) / propagator_bytes, 0, request.propagator_count));
  plan.device_bytes += plan.device_propagator_count * propagator_bytes;
  plan.host_bytes -= plan.device_propagator_count * propagator_bytes;
  return plan;
}

class MemoryPlanner {
 public:
  MemoryPlanner(const Context& context, const Decomposition& decomposition, const LatticeOptions& options,
                const MemoryRequest& request)
      : context_(context),
        decomposition_(decomposition),
        options_(options),
        request_(request),
        device_bytes_(get_usable_bytes(context, Access::get(context).executor->get_device())),
        host_bytes_(get_usable_bytes(context, *make_host_device())) {}

  std::vector<MultigridLevel> plan_levels() const {
    if (!request_.wilson) return {};
    return plan_selectable_levels(request_.solver, make_geometry(decomposition_, {}), context_.is_gpu());
  }

  // Multigrid if there are `levels`. Returns the plan of the smallest batch if none fits.
  MemoryPlan fit_batch(const std::vector<MultigridLevel>& levels) const {
    const auto estimate = [&](int batch_size) {
      return estimate_memory(context_, decomposition_, options_, request_, levels, batch_size, device_bytes_);
    };
    if (request_.solver.batch_size) return estimate(std::min(*request_.solver.batch_size, request_.rhs_count));
    const int max_size = get_max_batch_size(levels.empty() ? Method::kCg : Method::kMultigrid, context_.is_gpu());
    MemoryPlan plan = estimate(select_batch_size(request_.rhs_count, max_size));
    while (plan.batch_size > 1 && !fits(plan))
      plan = estimate(select_batch_size(request_.rhs_count, plan.batch_size - 1));
    return plan;
  }

  bool fits(const MemoryPlan& plan) const {
    return plan.device_bytes <= device_bytes_ && plan.host_bytes <= host_bytes_ &&
           compute_volume(decomposition_.local) <= kMaxLocalVolume;
  }

  void require_fit(const MemoryPlan& plan) const {
    if (fits(plan)) return;
    const bool exceeds_host = plan.device_bytes <= device_bytes_ && plan.host_bytes > host_bytes_;
    const bool exceeds_gpu = context_.is_gpu() && !exceeds_host;
    const char* const more_ranks = exceeds_gpu ? "more GPUs" : "more hosts";
    throw CollectiveError(fmt::format(
        "a local lattice of {} needs {} of {} memory per rank, but {} is available; use {}",
        format_extent(decomposition_.local), format_size(exceeds_host ? plan.host_bytes : plan.device_bytes),
        exceeds_gpu ? "GPU" : "host", format_size(exceeds_host ? host_bytes_ : device_bytes_),
        plan.batch_size > 1 && !exceeds_host ? "a smaller `batch_size`" : more_ranks));
  }

 private:
  const Context& context_;
  const Decomposition& decomposition_;
  const LatticeOptions& options_;
  const MemoryRequest& request_;
  double device_bytes_;
  double host_bytes_;
};

}  // namespace

int fit_multigrid_batch(const Context& context, const Decomposition& decomposition, const LatticeOptions& options,
                        const MemoryRequest& request) {
  const MemoryPlanner planner(context, decomposition, options, request);
  const MemoryPlan plan = planner.fit_batch(planner.plan_levels());
  return planner.fits(plan) ? plan.batch_size : 0;
}

MemoryPlan plan_memory(const Context& context, const Decomposition& decomposition, const LatticeOptions& options,
                       const MemoryRequest& request) {
  check_options(request.solver);
  if (request.rhs_count < 1)
    throw UsageError(fmt::format("`rhs_count` is {}, but must be positive", request.rhs_count));
  const MemoryPlanner planner(context, decomposition, options, request);
  // This estimate takes the same time for any volume, so it comes first.
  MemoryPlan krylov = planner.fit_batch({});
  planner.require_fit(krylov);
  std::vector<MultigridLevel> levels = planner.plan_levels();
  if (levels.empty()) return krylov;

  MemoryPlan plan = planner.fit_batch(levels);
  if (request.solver.method == Method::kMultigrid) planner.require_fit(plan);
  if (!planner.fits(plan)) return krylov;
  plan.multigrid_batch_size = plan.batch_size;
  plan.levels = std::move(levels);
  if (request.solver.method == Method::kMultigrid) return plan;
  // Either may be selected, and the propagators must fit beside both.
  MemoryPlan either = plan.device_propagator_count == krylov.device_propagator_count
                          ? std::ranges::max(plan, krylov, {}, &MemoryPlan::device_bytes)
                          : std::ranges::min(plan, krylov, {}, &MemoryPlan::device_propagator_count);
  either.batch_size = krylov.batch_size;
  either.multigrid_batch_size = plan.multigrid_batch_size;
  either.levels = std::move(plan.levels);
  return either;
}

}  // namespace invert::api
