// The executor, process grid, transport and allocator of one rank. Lattices and fields refer to their Context, which
// must outlive them. Creating and destroying one are collective.
#pragma once

#include <map>

#include "comms/transport.hpp"
#include "lattice/comm_statistics.hpp"
#include "lattice/decomposition.hpp"
#include "lattice/executor/executor.hpp"
#include "runtime/allocator.hpp"

namespace invert {

struct ContextParameters {
  RankOrder rank_order = RankOrder::kCompact;
  TransportOptions transport;
  // The context has no transport, launches and copies nothing, and only counts memory. Reductions give zero.
  bool is_estimating = false;
};

class Context {
 public:
  // `decomposition` fixes the process grid and the partitioned dimensions of every lattice of this context. The rank
  // order is optimised for its extents.
  Context(std::shared_ptr<Executor> executor, const Communicator& ranks, const Decomposition& decomposition,
          const ContextParameters& parameters = {});
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  Executor& get_executor() const { return *executor_; }
  bool is_gpu() const { return executor_->get_device().is_gpu(); }
  bool is_estimating() const { return transport_ == nullptr; }
  const ProcessGrid& get_grid() const { return grid_; }
  const Communicator& get_ranks() const { return grid_.get_ranks(); }
  int get_partition() const { return partition_; }
  Transport& get_transport() const { return *transport_; }
  // Null on one rank, whose local sums are the global ones.
  Allreduce* get_allreduce() const { return allreduce_.get(); }
  Allocator& get_allocator() { return allocator_; }

  // Memory operations, in the order of the stream.
  Buffer allocate(std::size_t bytes, MemorySpace space = MemorySpace::kDevice) {
    return allocator_.allocate(bytes, space);
  }
  Buffer allocate_zeroed(std::size_t bytes, MemorySpace space = MemorySpace::kDevice);
  void clear(void* data, std::size_t bytes) const;
  void copy(void* to, const void* from, std::size_t bytes) const;
  void copy_sync(void* to, const void* from, std::size_t bytes) const;
  void synchronize() const { executor_->get_device().get_stream().synchronize(); }

  template <class T>
  Buffer upload(std::span<const T> values) {
    Buffer buffer = allocate(values.size_bytes());
    copy_sync(buffer.get(), values.data(), values.size_bytes());
    return buffer;
  }

  void launch(const KernelReference& kernel, const Launch& launch) const;
  void run_control_task(const ControlTask& task) const;

  // Runs a kernel without sums on the sites 0 .. site_count - 1.
  template <class Kernel>
  void run(const Kernel& kernel, int site_count, int rhs_count = 1) const {
    launch(KernelReference(kernel), {{site_count}, rhs_count});
  }

  // Runs `task` and then, on the device, update(rhs, sums of rhs) for rhs < update.rhs_count. `Update` has a PerRhs
  // member `state`, which a GPU prefetches.
  template <class Update>
  void run_update(const ControlTask& task, const Update& update) const {
    if (is_estimating()) return;
    if constexpr (INVERT_WITH_CUDA) {
      if (is_gpu()) return launch_cuda_update<Update>(*executor_->get_cuda_queue(), task, &update);
    }
    run_control_task(task);
    for (int rhs = 0; rhs < update.rhs_count; ++rhs) update(rhs, task.totals + rhs * task.partials.sum_count);
  }

  // Device::capture_graph, such that replays count in the statistics too. Halo buffers alternate, so on a GPU this
  // throws unless `work` makes an even number of exchanges on each channel; a replay throws unless those in between
  // were even.
  std::function<void()> capture_graph(std::function<void()> work);
  // Flips the `buffer_index` of a channel that starts an exchange.
  void advance_buffer_index(int& buffer_index);

  CommStatistics& get_statistics() { return statistics_; }
  // Adds the wait times. Waits for the device.
  CommStatistics collect_and_reset_statistics();

 private:
  using BufferIndices = std::map<const int*, int>;

  std::shared_ptr<Executor> executor_;
  ProcessGrid grid_;
  int partition_;
  Allocator allocator_;
  std::unique_ptr<Transport> transport_;
  std::unique_ptr<Allreduce> allreduce_;
  CommStatistics statistics_;
  std::optional<BufferIndices> captured_indices_;  // during a capture: each channel's index at its start
};

}  // namespace invert
