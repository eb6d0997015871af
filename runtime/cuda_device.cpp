// A CUDA GPU as a Device. A process uses one GPU.
#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>

#include <bit>

#include "runtime/cuda_kernels.hpp"

namespace invert {
namespace {

class CudaEvent final : public Event {
 public:
  CudaEvent() { check_cuda(cudaEventCreateWithFlags(&handle_, cudaEventDisableTiming), "create an event"); }
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override { cudaEventDestroy(handle_); }

  void record(Stream& stream) override {
    check_cuda(cudaEventRecord(handle_, get_cuda_handle(stream)), "record an event");
  }
  void synchronize() override { check_cuda(cudaEventSynchronize(handle_), "complete the enqueued work"); }

  cudaEvent_t get_handle() const { return handle_; }

 private:
  cudaEvent_t handle_ = nullptr;
};

class CudaStream final : public Stream {
 public:
  // A lower `priority` runs first, and CUDA clamps it to the range of the GPU.
  explicit CudaStream(int priority = 0) {
    check_cuda(cudaStreamCreateWithPriority(&handle_, cudaStreamNonBlocking, priority), "create a stream");
  }
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;
  ~CudaStream() override { cudaStreamDestroy(handle_); }

  void copy(void* destination, const void* source, std::size_t bytes) override {
    check_cuda(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDefault, handle_), "copy memory");
  }
  void clear(void* data, std::size_t bytes) override {
    check_cuda(cudaMemsetAsync(data, 0, bytes, handle_), "clear memory");
  }
  void add_rows(const OrderedSum& sum) override { launch_ordered_sum(handle_, sum); }
  void wait_for(Event& event) override {
    check_cuda(cudaStreamWaitEvent(handle_, static_cast<CudaEvent&>(event).get_handle(), 0), "wait for an event");
  }
  void throw_if_failed() override {
    if (const cudaError_t status = cudaStreamQuery(handle_); status != cudaErrorNotReady)
      check_cuda(status, "complete the enqueued work");
  }
  void synchronize() override { check_cuda(cudaStreamSynchronize(handle_), "complete the enqueued work"); }

  cudaStream_t get_handle() const { return handle_; }

 private:
  cudaStream_t handle_ = nullptr;
};

cudaDeviceProp select_gpu(int ordinal) {
  check_cuda(cudaSetDevice(ordinal), "select the GPU");
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, ordinal), "query the device properties");
  return properties;
}

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal) : ordinal_(ordinal), properties_(select_gpu(ordinal)) {}

  bool is_gpu() const override { return true; }
  std::string name() const override { return fmt::format("GPU {} ({})", ordinal_, properties_.name); }
  std::string get_identity() const override {
    return {std::begin(properties_.uuid.bytes), std::end(properties_.uuid.bytes)};
  }

  std::size_t get_free_bytes() const override {
    std::size_t free_bytes = 0;
    std::size_t total_bytes = 0;
    check_cuda(cudaMemGetInfo(&free_bytes, &total_bytes), "query free memory");
    return free_bytes;
  }

  bool supports_concurrent_processes() const override {
    int mps_enabled = 0;
    check_cuda(cudaDeviceGetAttribute(&mps_enabled, cudaDevAttrMpsEnabled, ordinal_), "query the MPS attribute");
    return mps_enabled != 0;
  }

  Buffer allocate(std::size_t bytes) override { return allocate_gpu_memory(bytes); }

  Buffer allocate_pinned(std::size_t bytes) override {
    void* data = nullptr;
    check_cuda(cudaMallocHost(&data, bytes), "allocate pinned memory");
    return {static_cast<std::byte*>(data), [](void* pointer) { cudaFreeHost(pointer); }};
  }

  Buffer pin(std::byte* memory, std::size_t bytes) override {
    check_cuda(cudaHostRegister(memory, bytes, cudaHostRegisterMapped), "pin host memory");
    return {memory, [](void* pointer) { cudaHostUnregister(pointer); }};
  }

  // If the export fails, import_memory() fails for the returned handle.
  MemoryHandle export_memory(std::byte* allocation) override {
    cudaIpcMemHandle_t handle{};
    if (cudaIpcGetMemHandle(&handle, allocation) != cudaSuccess) cudaGetLastError();
    return std::bit_cast<MemoryHandle>(handle);
  }

  Buffer import_memory(const MemoryHandle& handle) override {
    void* data = nullptr;
    if (cudaIpcOpenMemHandle(&data, std::bit_cast<cudaIpcMemHandle_t>(handle), cudaIpcMemLazyEnablePeerAccess) !=
        cudaSuccess) {
      cudaGetLastError();
      return {};
    }
    return {static_cast<std::byte*>(data), [](void* pointer) {
              cudaDeviceSynchronize();
              cudaIpcCloseMemHandle(pointer);
            }};
  }

  void store_pattern(std::span<std::uint64_t> words, std::uint64_t first_value) override {
    launch_store_pattern(stream_.get_handle(), words, first_value);
  }

  bool has_blocking_launches() override {
    const Buffer buffer = allocate_pinned(2 * sizeof(int));
    volatile int* const signal = get_data_as<int>(buffer);
    int* const timed_out = get_data_as<int>(buffer) + 1;
    *signal = 0;
    launch_wait_for_host(stream_.get_handle(), signal, timed_out);
    *signal = 1;
    stream_.synchronize();
    return *timed_out != 0;
  }

  std::function<void()> make_thread_initialiser() const override {
    return [ordinal = ordinal_] { check_cuda(cudaSetDevice(ordinal), "select the GPU"); };
  }

  Stream& get_stream() override { return stream_; }
  std::unique_ptr<Stream> make_side_stream() override { return std::make_unique<CudaStream>(-100); }
  std::unique_ptr<Event> make_event() override { return std::make_unique<CudaEvent>(); }

  std::function<void()> capture_graph(std::function<void()> work) override {
    cudaStream_t stream = stream_.get_handle();
    cudaGraph_t graph = nullptr;
    check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "begin a graph capture");
    work();
    check_cuda(cudaStreamEndCapture(stream, &graph), "capture a graph");
    const std::shared_ptr<CUgraph_st> graph_owner(graph, cudaGraphDestroy);
    cudaGraphExec_t executable = nullptr;
    check_cuda(cudaGraphInstantiate(&executable, graph, cudaGraphInstantiateFlagUseNodePriority),
               "instantiate a graph");
    const std::shared_ptr<CUgraphExec_st> executable_owner(executable, cudaGraphExecDestroy);
    check_cuda(cudaGraphUpload(executable, stream), "upload a graph");
    return
        [executable_owner, stream] { check_cuda(cudaGraphLaunch(executable_owner.get(), stream), "launch a graph"); };
  }

 private:
  int ordinal_;
  cudaDeviceProp properties_;
  CudaStream stream_;
};

}  // namespace

cudaStream_t get_cuda_handle(Stream& stream) { return static_cast<CudaStream&>(stream).get_handle(); }

Buffer allocate_gpu_memory(std::size_t bytes) {
  void* data = nullptr;
  check_cuda(cudaMalloc(&data, bytes), "allocate GPU memory");
  return {static_cast<std::byte*>(data), [](void* pointer) { cudaFree(pointer); }};
}

DeviceQueryResult query_devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) return {0, fmt::format("CUDA finds no GPU ({})", cudaGetErrorString(status))};
  return {count, ""};
}

std::unique_ptr<Device> make_gpu_device(int ordinal) { return std::make_unique<CudaDevice>(ordinal); }

void begin_profiler_range(const char* name) { nvtxRangePushA(name); }

void end_profiler_range() { nvtxRangePop(); }

}  // namespace invert
