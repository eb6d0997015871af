// The CUDA executor, which enqueues every launch on the stream of one GPU.
#include "lattice/executor/cuda_queue.hpp"
#include "lattice/executor/executor.hpp"

namespace invert {
namespace {

// Up to this many blocks per multiprocessor, launches cost more than instruction fetches.
constexpr int kMaxLaunchBoundBlocks = 8;

int query_gpu_attribute(cudaDeviceAttr attribute, int ordinal) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, attribute, ordinal), "describe the GPU");
  return value;
}

class CudaExecutor final : public Executor {
 public:
  explicit CudaExecutor(int ordinal)
      : device_(make_gpu_device(ordinal)),
        cache_bytes_(query_gpu_attribute(cudaDevAttrL2CacheSize, ordinal) /
                     2),  // each half of the GPU keeps its own copy
        timers_(device_->allocate_zeroed(sizeof(DeviceTimers))),
        queue_{.stream = get_cuda_handle(device_->get_stream()),
               .multiprocessors = query_gpu_attribute(cudaDevAttrMultiProcessorCount, ordinal),
               .overlaps_launches = supports_dependent_launch(),
               .timers = get_data_as<DeviceTimers>(timers_)} {}

  Device& get_device() override { return *device_; }
  std::string describe() const override { return device_->name(); }
  VectorShape get_item_shape(Precision /*precision*/) const override { return {}; }
  int get_chunk_count() const override { return 1; }
  std::size_t get_cache_bytes() const override { return cache_bytes_; }
  int get_partial_row_count(int sites) const override { return (sites + kWarpSize - 1) / kWarpSize; }

  void launch(const KernelReference& kernel, const Launch& launch) override {
    kernel.cuda_entry(queue_, kernel.kernel, launch);
  }
  void run_control_task(const ControlTask& task) override {
    launch_cuda_update<NormUpdate>(queue_, task, &task.update);
  }
  const CudaQueue* get_cuda_queue() const override { return &queue_; }

  // The blocks that wait for a rank on the same GPU must leave it a whole multiprocessor, since its next kernel may
  // need one that is configured differently.
  bool can_fuse(const StencilView& stencil, int pack_site_count, int rhs_count,
                const HaloSignals& signals) const override {
    const Geometry& geometry = stencil.geometry;
    const LaunchShape shape = get_launch_shape(
        queue_, get_warp_count(pack_site_count, rhs_count) + get_warp_count(geometry.get_half_volume(), rhs_count));
    const int waiting_blocks = std::min(shape.blocks, 1 + stencil.boundary_blocks * rhs_count);
    if (!signals.covers_all_faces || (signals.ranks_per_device - 1) * waiting_blocks >= queue_.multiprocessors)
      return false;
    // Halos in y or z mix both variants of the kernel on a multiprocessor, and together they overflow its instruction
    // cache. That costs less than a host proxy that idles until all faces are packed.
    if (signals.host_proxy != nullptr) return true;
    return shape.blocks <= kMaxLaunchBoundBlocks * queue_.multiprocessors ||
           !(geometry.is_partitioned(1) || geometry.is_partitioned(2));
  }

  WaitTimes collect_wait_times() override {
    DeviceTimers timers{};
    device_->copy_sync(&timers, queue_.timers, sizeof timers);
    device_->get_stream().clear(queue_.timers, sizeof timers);
    timers.waits.halo_ns += static_cast<std::int64_t>(timers.fused_halo_ns);
    return timers.waits;
  }

 private:
  std::unique_ptr<Device> device_;
  std::size_t cache_bytes_;
  Buffer timers_;
  CudaQueue queue_;
};

}  // namespace

std::unique_ptr<Executor> make_cuda_executor(int ordinal) { return std::make_unique<CudaExecutor>(ordinal); }

}  // namespace invert
