// Selects the buffers and the channel type of a host-driven transport.
#include "comms/transports/staged.hpp"

#include <utility>

#include "runtime/clock.hpp"

namespace invert {
namespace {

// From this size on, the copy engine is faster than kernels that access pinned memory across PCIe.
constexpr std::size_t kCopyEngineBytes = std::size_t{4} << 20;

// Open MPI keeps a peer's GPU buffer mapped after it is freed, and can crash when another buffer gets its address. So
// buffers that were passed to MPI are pooled and never freed.
Buffer acquire_device_buffer(Device& device, std::size_t bytes) {
  struct PoolEntry {
    std::byte* data;
    std::size_t bytes;
    bool in_use = false;
  };
  static std::vector<PoolEntry> pool;
  const auto unused = std::ranges::find_if(pool, [&](const PoolEntry& e) { return !e.in_use && e.bytes == bytes; });
  PoolEntry& entry = unused != pool.end() ? *unused : pool.emplace_back(device.allocate(bytes).release(), bytes);
  entry.in_use = true;
  return {entry.data, [](void* data) { std::ranges::find(pool, data, &PoolEntry::data)->in_use = false; }};
}

class StagedAllreduce final : public Allreduce {
 public:
  StagedAllreduce(Device& device, Reducer reduce) : device_(device), reduce_(std::move(reduce)) {}

  double* get_values() const override { return get_data_as<double>(values_); }

  void start(int count) override {
    count_ = count;
    ready_->record(device_.get_stream());
  }

  std::int64_t wait() override {
    ready_->synchronize();
    const std::int64_t start = get_host_time_ns();
    reduce_({get_values(), count_});
    return get_host_time_ns() - start;
  }

 private:
  Device& device_;
  Reducer reduce_;
  std::unique_ptr<Event> ready_ = device_.make_event();
  Buffer values_ = device_.allocate_pinned(kMaxAllreduceCount * sizeof(double));
  std::size_t count_ = 0;
};

class StagedTransport final : public Transport {
 public:
  StagedTransport(const TransportOptions& options, const ProcessGrid& grid, Device& device, StagedBackend backend)
      : options_(options), device_(device), backend_(std::move(backend)), sharing_(grid.get_host_ranks(), device) {
    // A kernel of a host proxy channel waits for the thread that launched it. The fallback channel of the direct
    // transport cannot have device signals in addition to that transport's own.
    can_use_host_proxy_ = sharing_.can_spin_wait && !options.gpu_buffers && options.kind != TransportKind::kDirect &&
                          !device.has_blocking_launches();
    int thread_support = 0;
    MPI_Query_thread(&thread_support);
    if (options.has_spare_core && !device.is_gpu() && thread_support >= MPI_THREAD_SERIALIZED)
      progress_thread_ = std::make_unique<ProgressThread>();
  }

  std::unique_ptr<HaloChannel> make_channel(const FaceBytes& bytes) override {
    const FaceLayout layout(bytes);
    HostExchange exchange{layout, backend_.make_exchange(layout, [&] { return allocate_buffer(layout); }), waits_};
    if (!device_.is_gpu()) return make_cpu_channel(std::move(exchange), progress_thread_.get());
    const bool uses_host_proxy = can_use_host_proxy_ && layout.get_total_bytes() < kCopyEngineBytes;
    return uses_host_proxy ? make_host_proxy_channel(std::move(exchange), device_, sharing_)
                           : make_staged_copy_channel(std::move(exchange), device_, options_.gpu_buffers);
  }

  std::string describe_data_path(int /*face*/) const override {
    if (device_.is_gpu()) return backend_.library + (options_.gpu_buffers ? " from GPU memory" : " through the host");
    return backend_.library + (progress_thread_ ? " on a spare core" : "");
  }

  std::unique_ptr<Allreduce> make_allreduce() override {
    return make_staged_allreduce(device_, backend_.make_reducer());
  }
  FaceWaits collect_face_waits() override { return std::exchange(waits_, {}); }

 private:
  Buffer allocate_buffer(const FaceLayout& layout) const {
    const std::size_t bytes = std::max(layout.get_total_bytes(), FaceLayout::kAlignment);
    Buffer buffer = options_.gpu_buffers ? acquire_device_buffer(device_, bytes) : device_.allocate_pinned(bytes);
    device_.get_stream().clear(buffer.get(), bytes);
    device_.get_stream().synchronize();
    return buffer;
  }

  TransportOptions options_;
  Device& device_;
  StagedBackend backend_;
  GpuSharing sharing_;
  bool can_use_host_proxy_ = false;
  std::unique_ptr<ProgressThread> progress_thread_;
  FaceWaits waits_{};
};

}  // namespace

std::unique_ptr<Allreduce> make_staged_allreduce(Device& device, Reducer reduce) {
  return std::make_unique<StagedAllreduce>(device, std::move(reduce));
}

std::unique_ptr<Transport> make_staged_transport(const TransportOptions& options, const ProcessGrid& grid,
                                                 Device& device, StagedBackend backend) {
  return std::make_unique<StagedTransport>(options, grid, device, std::move(backend));
}

}  // namespace invert
