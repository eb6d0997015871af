#include "api/context.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <bit>

#include "api/implementation.hpp"
#include "comms/mpi_session.hpp"
#include "lattice/comm_benchmark.hpp"

#if INVERT_WITH_CUDA
#include "runtime/cuda_stream.hpp"
#endif

namespace invert::api {
namespace {

// All ranks get the same kind of executor, since the layout of a halo depends on it. Sets `ordinal` for a GPU.
std::unique_ptr<Executor> select_executor(const ContextOptions& options, const Communicator& ranks, int host_rank,
                                          int& ordinal) {
  if (options.target != TargetKind::kCuda && ranks.all(!options.device)) {
    const int max_bits = 8 * static_cast<int>(ranks.min(list_vector_widths().front()));
    const int bits = options.vector_bits.value_or(max_bits);
    if (bits > max_bits) throw UsageError(fmt::format("`vector_bits` can be at most {} here", max_bits));
    if (bits != 128 && bits != 256 && bits != 512)
      throw UsageError(fmt::format("`vector_bits` is {}, but must be 128, 256 or 512", bits));
    return make_cpu_executor(bits / 8);
  }
  std::unique_ptr<Executor> executor;
  ranks.run_and_propagate_errors([&] {
    const DeviceQueryResult gpus = query_devices();
    if (gpus.count == 0) throw std::runtime_error("a GPU was asked for, but " + gpus.error_message);
    ordinal = options.device.value_or(host_rank % gpus.count);
    if (ordinal < 0 || ordinal >= gpus.count)
      throw std::runtime_error(fmt::format("there is no `device` {}: the GPUs are 0 to {}", ordinal, gpus.count - 1));
    executor = make_cuda_executor(ordinal);
  });
  return executor;
}

std::vector<std::string> list_binding_warnings(const Context& context) {
  const auto& own = Access::get(context);
  // A rank that drives a GPU needs only one core.
  std::array idle_count{
      !context.is_gpu() && own.host_ranks.is_root() ? static_cast<double>(own.affinity.idle_core_count) : 0};
  own.ranks.sum(idle_count);
  if (idle_count[0] == 0) return {};
  const double cores_per_rank = own.ranks.min(
      own.affinity.core_count + static_cast<double>(own.affinity.idle_core_count) / own.host_ranks.size());
  return {fmt::format("the launcher's binding leaves {} core{} idle; use mpirun --bind-to none, or --map-by slot:PE={}",
                      idle_count[0], idle_count[0] == 1 ? "" : "s", static_cast<int>(cores_per_rank))};
}

void check_time_limit(const Lattice& lattice, double time_limit) {
  require(lattice, time_limit >= 0, fmt::format("`time_limit` is {}, but must not be negative", time_limit));
}

}  // namespace

void check_communicator(MPI_Comm communicator) {
  int is_initialised = 0;
  MPI_Initialized(&is_initialised);
  if (is_initialised == 0) throw UsageError("MPI must be initialised before an invert::api::Context is created");
  if (is_mpi_finalized()) throw UsageError("MPI has been finalised");
  if (communicator == MPI_COMM_NULL) throw UsageError("`communicator` is MPI_COMM_NULL");
}

Context::Context(const ContextOptions& options) {
  check_communicator(options.communicator);
  implementation_ = std::make_shared<Implementation>(Communicator::duplicate(options.communicator));
  Implementation& own = *implementation_;
  own.thread_count = options.sets_thread_count ? set_thread_count(own.affinity) : omp_get_max_threads();
  own.executor = select_executor(options, own.ranks, own.host_ranks.get_rank(), own.device_ordinal);
  own.has_unused_gpu = own.ranks.all(options.target == TargetKind::kAuto && !is_gpu() && query_devices().count > 0);
}

bool Context::is_gpu() const { return implementation_->executor->get_device().is_gpu(); }
int Context::get_device_ordinal() const { return implementation_->device_ordinal; }
std::string Context::describe_processor() const { return implementation_->executor->describe(); }
void Context::synchronize() const { implementation_->executor->get_device().get_stream().synchronize(); }

void* Context::get_cuda_stream() const {
#if INVERT_WITH_CUDA
  if (is_gpu()) return get_cuda_handle(implementation_->executor->get_device().get_stream());
#endif
  return nullptr;
}

Lattice::Implementation::Implementation(Context handle, const Decomposition& blocks,
                                        const LatticeOptions& lattice_options)
    : owner(std::move(handle)),
      decomposition(blocks),
      options(lattice_options),
      context(Access::get(owner).executor, Access::get(owner).ranks, blocks,
              {options.rank_order,
               {.kind = options.transport,
                .gpu_buffers = options.gpu_buffers,
                .has_spare_core = Access::get(owner).affinity.core_count > Access::get(owner).thread_count,
                .interconnect = options.interconnect}}),
      warnings(list_binding_warnings(owner)) {}

Lattice::Lattice(const Context& context, const Decomposition& decomposition, const LatticeOptions& options) {
  const int rank_count = Access::get(context).ranks.size();
  if (compute_volume(decomposition.grid) != rank_count)
    throw UsageError(fmt::format("`decomposition` is for {} ranks, but the communicator has {}",
                                 compute_volume(decomposition.grid), rank_count));
  if (compute_volume(decomposition.local) > kMaxLocalVolume)
    throw UsageError(fmt::format("`decomposition` has {} sites per rank, but the limit is {}",
                                 compute_volume(decomposition.local), kMaxLocalVolume));
  implementation_ = std::make_shared<Implementation>(context, decomposition, options);
}

Lattice::Lattice(const Context& context, const Coord& extent, const LatticeOptions& options)
    : Lattice(context, decompose({.global = extent}, Access::get(context).ranks.size()), options) {}

const Decomposition& Lattice::get_decomposition() const { return implementation_->decomposition; }
Coord Lattice::get_origin() const { return implementation_->lattice.get_geometry().get_origin(); }
CommBenchmarkResult Lattice::benchmark_transport() const {
  return invert::benchmark_transport(implementation_->context);
}

double Lattice::time_exchange(int dimension, std::size_t face_bytes, double time_limit) const {
  require(*this, dimension >= 0 && dimension < kDims,
          fmt::format("`dimension` is {}, but must be from 0 to 3", dimension));
  require(*this, std::has_single_bit(face_bytes) && face_bytes >= 8 && face_bytes <= std::size_t{1} << 28,
          fmt::format("`face_bytes` is {}, but must be a power of two from 8 to 2^28", face_bytes));
  check_time_limit(*this, time_limit);
  return invert::time_exchange(implementation_->context, dimension, face_bytes, time_limit);
}

std::optional<double> Lattice::time_sum(double time_limit) const {
  check_time_limit(*this, time_limit);
  if (implementation_->context.get_allreduce() == nullptr) return std::nullopt;
  return time_allreduce(implementation_->context, 1, time_limit);
}

void Lattice::sum_over_ranks(std::span<double> values) const {
  const auto count = static_cast<int>(values.size());
  require(*this, !values.empty() && values.size() <= kMaxRhsCount,
          fmt::format("`values` has {} elements, but must have from 1 to {}", values.size(), kMaxRhsCount));
  const invert::Context& context = implementation_->context;
  Allreduce* allreduce = context.get_allreduce();
  if (allreduce == nullptr) return;
  context.copy_sync(allreduce->get_values(), values.data(), values.size_bytes());
  allreduce->start(count);
  context.run_control_task({.peer_allreduce = allreduce->get_device_part(count)});
  allreduce->wait();
  context.copy_sync(values.data(), allreduce->get_values(), values.size_bytes());
}

std::vector<std::string> Lattice::get_warnings() const {
  std::vector<std::string> warnings = implementation_->context.get_transport().get_warnings();
  warnings.insert(warnings.end(), implementation_->warnings.begin(), implementation_->warnings.end());
  if (Access::get(implementation_->owner).has_unused_gpu)
    warnings.emplace_back(
        "the GPUs are unused: the CUDA target of this version is unverified, and must be selected explicitly");
  return warnings;
}

std::vector<RankPlacement> Lattice::gather_placement() const {
  const invert::Context& context = implementation_->context;
  const auto& machine = Access::get(implementation_->owner);
  std::vector<RankPlacement> placement(context.get_ranks().size());
  const auto gather = [&](const auto& value, auto select_member) {
    const auto values = context.get_ranks().gather(value);
    for (std::size_t rank = 0; rank < values.size(); ++rank) std::invoke(select_member, placement[rank]) = values[rank];
  };
  gather(get_host_name(), &RankPlacement::host);
  gather(context.get_grid().get_position(), &RankPlacement::position);
  gather(machine.affinity.cpus, &RankPlacement::cpus);
  gather(machine.affinity.numa_nodes, &RankPlacement::numa_nodes);
  gather(machine.thread_count, &RankPlacement::thread_count);
  gather(machine.executor->describe(), &RankPlacement::processor);
  for (int face = 0; face < kFaces; ++face) {
    const bool is_exchanged = implementation_->lattice.get_geometry().is_partitioned(get_face_dimension(face));
    gather(context.get_grid().get_neighbour(face),
           [face](RankPlacement& rank) -> int& { return rank.neighbours[face]; });
    gather(is_exchanged ? context.get_transport().describe_data_path(face) : std::string(),
           [face](RankPlacement& rank) -> std::string& { return rank.data_paths[face]; });
  }
  return placement;
}

}  // namespace invert::api
