// The host as a Device. Large copies and clears are split over the threads as kernels split their sites, so that a
// page is first touched by the thread that will use it.
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <stdexcept>

#include "runtime/cache_line.hpp"
#include "runtime/device.hpp"
#include "runtime/host_memory.hpp"

namespace invert {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

template <class Work>
void for_each_chunk(std::size_t bytes, Work work) {
  constexpr std::size_t kChunkBytes = std::size_t{64} << 10;
#pragma omp parallel for schedule(static) if (bytes > kChunkBytes)
  for (std::size_t start = 0; start < bytes; start += kChunkBytes) work(start, std::min(kChunkBytes, bytes - start));
}

class HostEvent final : public Event {
 public:
  void record(Stream& /*stream*/) override {}
  void synchronize() override {}
};

class HostStream final : public Stream {
 public:
  void copy(void* destination, const void* source, std::size_t bytes) override {
    for_each_chunk(bytes, [&](std::size_t offset, std::size_t count) {
      std::memcpy(static_cast<std::byte*>(destination) + offset, static_cast<const std::byte*>(source) + offset, count);
    });
  }
  void clear(void* data, std::size_t bytes) override {
    for_each_chunk(bytes, [&](std::size_t offset, std::size_t count) {
      std::memset(static_cast<std::byte*>(data) + offset, 0, count);
    });
  }
  void add_rows(const OrderedSum& sum) override {
    for (int column = 0; column < sum.column_count; ++column) sum(column);
  }
  void wait_for(Event& /*event*/) override {}
  void throw_if_failed() override {}
  void synchronize() override {}
};

class HostDevice final : public Device {
 public:
  bool is_gpu() const override { return false; }
  std::string name() const override { return "host"; }
  std::string get_identity() const override { return name(); }
  std::size_t get_free_bytes() const override { return query_available_memory("/"); }
  bool supports_concurrent_processes() const override { return true; }

  Buffer allocate(std::size_t bytes) override {
    const bool uses_huge_pages = bytes >= kHugePageBytes;
    void* data = nullptr;
    if (posix_memalign(&data, uses_huge_pages ? kHugePageBytes : kCacheLineBytes, bytes) != 0)
      throw std::runtime_error(fmt::format("out of memory: cannot allocate {} bytes", bytes));
    if (uses_huge_pages) madvise(data, bytes, MADV_HUGEPAGE);
    return {static_cast<std::byte*>(data), std::free};
  }
  Buffer allocate_pinned(std::size_t bytes) override { return allocate(bytes); }
  Buffer pin(std::byte* /*memory*/, std::size_t /*bytes*/) override { return {}; }
  MemoryHandle export_memory(std::byte* /*allocation*/) override { return {}; }
  Buffer import_memory(const MemoryHandle& /*handle*/) override { return {}; }

  void store_pattern(std::span<std::uint64_t> words, std::uint64_t first_value) override {
    std::ranges::iota(words, first_value);
  }
  bool has_blocking_launches() override { return true; }

  std::function<void()> make_thread_initialiser() const override {
    return [] {};
  }

  Stream& get_stream() override { return stream_; }
  std::unique_ptr<Stream> make_side_stream() override { return std::make_unique<HostStream>(); }
  std::unique_ptr<Event> make_event() override { return std::make_unique<HostEvent>(); }
  std::function<void()> capture_graph(std::function<void()> work) override { return work; }

 private:
  HostStream stream_;
};

}  // namespace

std::unique_ptr<Device> make_host_device() { return std::make_unique<HostDevice>(); }

}  // namespace invert
