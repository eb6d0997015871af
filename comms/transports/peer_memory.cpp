// Peer memory through an MPI shared-memory window on CPUs, and through CUDA IPC on GPUs.
#include "comms/transports/peer_memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "comms/mpi_session.hpp"
#include "comms/transports/window.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

class HostPeerMemory final : public PeerMemory {
 public:
  HostPeerMemory(const Communicator& host_ranks, std::size_t bytes)
      : window_(Window::allocate_shared(host_ranks, bytes)) {}
  std::byte* get_memory(int host_rank) const override { return window_.get_peer_memory(host_rank); }

 private:
  Window window_;
};

class GpuPeerMemory final : public PeerMemory {
 public:
  GpuPeerMemory(const Communicator& host_ranks, Device& device, std::size_t bytes, const std::vector<int>& peers)
      : host_ranks_(host_ranks),
        // A smaller allocation would share its mapping with others.
        local_(device.allocate_zeroed((bytes + kMappingBytes - 1) / kMappingBytes * kMappingBytes)) {
    device.get_stream().synchronize();
    const std::vector<MemoryHandle> handles = host_ranks.gather(device.export_memory(local_.get()));
    for (const int peer : peers) {
      if (peer != host_ranks.get_rank() && !mapped_.contains(peer))
        mapped_.emplace(peer, device.import_memory(handles[peer]));
    }
  }

  // Unmapping waits for this rank's kernels. `local_` may be freed only after all peers have unmapped it, so it is
  // leaked if a barrier is not possible.
  ~GpuPeerMemory() override {
    mapped_.clear();
    if (can_release_collectively()) {
      host_ranks_.barrier();
    } else {
      std::ignore = local_.release();
    }
  }

  std::byte* get_memory(int host_rank) const override {
    if (host_rank == host_ranks_.get_rank()) return local_.get();
    const auto found = mapped_.find(host_rank);
    return found != mapped_.end() ? found->second.get() : nullptr;
  }

 private:
  static constexpr std::size_t kMappingBytes = std::size_t{2} << 20;

  Communicator host_ranks_;
  Buffer local_;
  std::map<int, Buffer> mapped_;
};

}  // namespace

std::unique_ptr<PeerMemory> share_host_memory(const Communicator& host_ranks, std::size_t bytes) {
  return std::make_unique<HostPeerMemory>(host_ranks, bytes);
}

std::unique_ptr<PeerMemory> share_gpu_memory(const Communicator& host_ranks, Device& device, std::size_t bytes,
                                             const std::vector<int>& peers) {
  auto memory = std::make_unique<GpuPeerMemory>(host_ranks, device, bytes, peers);
  if (host_ranks.all(std::ranges::all_of(peers, [&](int peer) { return memory->get_memory(peer) != nullptr; })))
    return memory;
  memory.reset();
  throw CollectiveError(fmt::format("CUDA cannot map {} bytes of another rank's GPU memory", bytes));
}

std::vector<bool> probe_peer_access(const Communicator& host_ranks, Device& device) {
  constexpr std::size_t kPatternWords = 512;
  const std::size_t size = host_ranks.size();
  const std::size_t rank = host_ranks.get_rank();
  const auto get_first_value = [&](std::size_t writer, std::size_t owner) { return (writer * size + owner + 1) << 32; };
  std::vector<std::uint64_t> received(size * kPatternWords);
  const GpuPeerMemory memory(host_ranks, device, std::span(received).size_bytes(), host_ranks.list_ranks());
  for (const int owner : host_ranks.list_ranks()) {
    if (auto* words = reinterpret_cast<std::uint64_t*>(memory.get_memory(owner)))
      device.store_pattern({words + rank * kPatternWords, kPatternWords}, get_first_value(rank, owner));
  }
  device.get_stream().synchronize();
  host_ranks.barrier();
  device.copy_sync(received.data(), memory.get_memory(host_ranks.get_rank()), std::span(received).size_bytes());
  std::vector<double> verified(size * size);
  for (std::size_t writer = 0; writer < size; ++writer) {
    const std::uint64_t first = get_first_value(writer, rank);
    verified[writer * size + rank] =
        std::ranges::equal(std::span(received).subspan(writer * kPatternWords, kPatternWords),
                           std::views::iota(first, first + kPatternWords));
  }
  host_ranks.sum(verified);
  return {verified.begin(), verified.end()};
}

}  // namespace invert
