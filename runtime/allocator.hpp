// Pools and counts the memory of a rank.
//
// A released block is kept for the next request of the same size. Blocks are returned to the device whenever the pool
// would otherwise exceed the peak of the memory in use, so pooling never raises that peak.
#pragma once

#include <array>
#include <map>

#include "runtime/device.hpp"

namespace invert {

enum class MemorySpace {
  kDevice,
  kPinned,  // host memory that kernels can address
  kHost,
};

class Allocator {
 public:
  // With `counts_only`, a block has at most kMaxEstimateBytes of zeroed host memory, whatever size it is counted with.
  Allocator(Device& device, bool counts_only) : device_(device), counts_only_(counts_only) {}
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;

  static constexpr std::size_t kMaxEstimateBytes = std::size_t{1} << 20;

  // The memory is not initialised, and may be used only in the order of the device's stream. The allocator must
  // outlive the result.
  Buffer allocate(std::size_t bytes, MemorySpace space);
  // Counts `bytes` that are allocated elsewhere, until the result is destroyed.
  Buffer reserve(std::size_t bytes, MemorySpace space);

  // On a CPU all spaces count as device memory.
  std::size_t get_peak_device_bytes() const { return pools_[0].peak_bytes; }
  std::size_t get_peak_host_bytes() const { return pools_[1].peak_bytes; }

 private:
  struct Pool {
    std::multimap<std::pair<std::size_t, MemorySpace>, Buffer> free_blocks;
    std::size_t free_bytes = 0;
    std::size_t used_bytes = 0;
    std::size_t peak_bytes = 0;

    void add_used_bytes(std::size_t bytes);
  };

  Pool& get_pool(MemorySpace space) { return pools_[device_.is_gpu() && space != MemorySpace::kDevice ? 1 : 0]; }
  Buffer allocate_block(std::size_t bytes, MemorySpace space);

  Device& device_;
  bool counts_only_;
  std::array<Pool, 2> pools_;
};

}  // namespace invert
