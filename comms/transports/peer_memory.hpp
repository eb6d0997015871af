// Zeroed memory on each rank of a host, writable by the others. Construction and destruction are collective.
#pragma once

#include "comms/communicator.hpp"
#include "runtime/device.hpp"

namespace invert {

class PeerMemory {
 public:
  virtual ~PeerMemory() = default;
  // Null if the memory of `host_rank` was not requested or cannot be mapped.
  virtual std::byte* get_memory(int host_rank) const = 0;
};

// An MPI shared-memory window.
std::unique_ptr<PeerMemory> share_host_memory(const Communicator& host_ranks, std::size_t bytes);
// Entry [a * size + b] is true if a kernel of rank a can store to the GPU memory of rank b, as verified by a pattern.
std::vector<bool> probe_peer_access(const Communicator& host_ranks, Device& device);

// GPU memory, of which this rank maps its own and that of `peers`. Throws a CollectiveError if any mapping fails.
std::unique_ptr<PeerMemory> share_gpu_memory(const Communicator& host_ranks, Device& device, std::size_t bytes,
                                             const std::vector<int>& peers);

}  // namespace invert
