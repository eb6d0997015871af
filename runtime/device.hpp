// Memory, streams and events of the host or of a GPU. Read by nvcc: C++20 only.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "runtime/ordered_sum.hpp"

namespace invert {

using Buffer = std::unique_ptr<std::byte, std::function<void(void*)>>;

template <class T>
T* get_data_as(const Buffer& buffer) {
  return reinterpret_cast<T*>(buffer.get());
}

class Stream;

// A synchronization point in a stream.
class Event {
 public:
  virtual ~Event() = default;
  virtual void record(Stream& stream) = 0;
  virtual void synchronize() = 0;
};

// The interprocess handle of a GPU allocation.
using MemoryHandle = std::array<char, 64>;

// Work on a stream runs in submission order. The host stream runs it synchronously.
class Stream {
 public:
  virtual ~Stream() = default;
  virtual void copy(void* destination, const void* source, std::size_t bytes) = 0;
  virtual void clear(void* data, std::size_t bytes) = 0;
  virtual void add_rows(const OrderedSum& sum) = 0;
  // Later work waits for the most recent record() of `event`.
  virtual void wait_for(Event& event) = 0;
  // Does not block.
  virtual void throw_if_failed() = 0;
  virtual void synchronize() = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual bool is_gpu() const = 0;
  virtual std::string name() const = 0;
  // Equal on the ranks of a host that share this memory.
  virtual std::string get_identity() const = 0;
  virtual std::size_t get_free_bytes() const = 0;
  // False for a GPU without MPS, which time-slices its processes.
  virtual bool supports_concurrent_processes() const = 0;

  // Both return uninitialised memory. Kernels and the host can both address pinned memory.
  virtual Buffer allocate(std::size_t bytes) = 0;
  virtual Buffer allocate_pinned(std::size_t bytes) = 0;
  // Pins host memory until the result is destroyed.
  virtual Buffer pin(std::byte* memory, std::size_t bytes) = 0;

  // For GPUs of one host. import_memory() returns null if this GPU cannot map `handle`.
  virtual MemoryHandle export_memory(std::byte* allocation) = 0;
  virtual Buffer import_memory(const MemoryHandle& handle) = 0;

  // Enqueues a kernel that stores `first_value` + i to words[i], to verify a mapping of peer memory.
  virtual void store_pattern(std::span<std::uint64_t> words, std::uint64_t first_value) = 0;
  // Whether a launch returns only after its kernel has ended, as with CUDA_LAUNCH_BLOCKING=1 or under a profiler.
  virtual bool has_blocking_launches() = 0;

  // Returns a function that another thread must call before it uses this device.
  virtual std::function<void()> make_thread_initialiser() const = 0;

  // The stream that all kernels run on.
  virtual Stream& get_stream() = 0;
  // Its work has priority over that of get_stream().
  virtual std::unique_ptr<Stream> make_side_stream() = 0;
  virtual std::unique_ptr<Event> make_event() = 0;

  // Returns a function that replays what `work` enqueues: on a GPU, as one graph. `work` must not wait for the stream.
  virtual std::function<void()> capture_graph(std::function<void()> work) = 0;

  void copy_sync(void* destination, const void* source, std::size_t bytes) {
    get_stream().copy(destination, source, bytes);
    get_stream().synchronize();
  }

  Buffer allocate_zeroed(std::size_t bytes) {
    Buffer buffer = allocate(bytes);
    get_stream().clear(buffer.get(), bytes);
    return buffer;
  }

  template <class T>
  Buffer upload(std::span<const T> values) {
    Buffer buffer = allocate(values.size_bytes());
    copy_sync(buffer.get(), std::as_bytes(values).data(), values.size_bytes());
    return buffer;
  }
};

std::unique_ptr<Device> make_host_device();

struct DeviceQueryResult {
  int count = 0;
  std::string error_message;
};

// Safe to call without a GPU or a driver, and in a build without CUDA.
DeviceQueryResult query_devices();
std::unique_ptr<Device> make_gpu_device(int ordinal);

// NVTX ranges; no-ops in a build without CUDA.
void begin_profiler_range(const char* name);
void end_profiler_range();

}  // namespace invert
