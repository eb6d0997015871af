// The direct transport: the packing kernel stores into the neighbour's receive buffer, and a counter per face signals
// completion. GPUs set and poll the counters themselves. The host does so for a CPU, and where kernels must not
// spin-wait. Neighbours without peer access use an interconnect, or else the p2p transport. Every path adds a sum in
// the order of make_host_order(), so the choice does not change its bits.
#include "comms/transports/direct.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "comms/spin.hpp"
#include "comms/transports/backends.hpp"
#include "comms/transports/direct_allreduce.hpp"
#include "comms/transports/interconnect_transport.hpp"
#include "comms/transports/peer_memory.hpp"
#include "comms/transports/persistent_exchange.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

constexpr int kNoPeerAccess = -1;

// The ranks whose memory this rank can write to. The relation is symmetric.
struct PeerAccess {
  std::array<int, kFaces> peers{};  // the rank on the host of each neighbour, or kNoPeerAccess
  bool all_to_all = false;          // every rank of the job has peer access to every other
  bool gpu_signals = false;         // the same on all ranks of a host
  int ranks_per_device = 1;
  bool is_single_device = false;  // all ranks of the host
};

PeerAccess query_peer_access(const ProcessGrid& grid, Device& device, bool force_system_scope) {
  const Communicator& host = grid.get_host_ranks();
  const std::vector<int> job_ranks = host.gather(grid.get_ranks().get_rank());
  const std::vector<bool> can_store =
      device.is_gpu() && host.size() > 1 ? probe_peer_access(host, device) : std::vector<bool>();
  const auto has_access = [&](int peer) {
    return peer < host.size() && (can_store.empty() || (can_store[host.get_rank() * host.size() + peer] &&
                                                        can_store[peer * host.size() + host.get_rank()]));
  };

  PeerAccess access;
  for (int face = 0; face < kFaces; ++face) {
    const auto peer = static_cast<int>(std::ranges::find(job_ranks, grid.get_neighbour(face)) - job_ranks.begin());
    access.peers[face] = has_access(peer) ? peer : kNoPeerAccess;
  }
  access.all_to_all = grid.get_ranks().all(host.size() == grid.get_ranks().size() &&
                                           std::ranges::all_of(host.list_ranks(), has_access));
  const GpuSharing sharing(host, device);
  access.ranks_per_device = sharing.ranks_per_device;
  access.is_single_device = sharing.ranks_per_device == host.size() && !force_system_scope;
  access.gpu_signals = sharing.can_spin_wait;
  return access;
}

class DirectChannel final : public HaloChannel {
 public:
  // `fallback` handles faces without peer access, if any rank has one. `waits` is on the device that polls counters.
  DirectChannel(const Communicator& host, Device& device, const PeerAccess& access, const FaceBytes& bytes,
                std::shared_ptr<HaloChannel> fallback, FaceWaits* waits)
      : device_(device), layout_(bytes), gpu_signals_(access.gpu_signals), fallback_(std::move(fallback)) {
    std::vector<int> peers;
    for (const int face : layout_.get_faces()) {
      if (access.peers[face] == kNoPeerAccess) continue;
      faces_.push_back(face);
      peers.push_back(access.peers[face]);
    }
    const auto share_memory = [&](bool on_gpu, std::size_t size) {
      return on_gpu ? share_gpu_memory(host, device, size, peers) : share_host_memory(host, size);
    };
    receive_buffers_ = share_memory(device.is_gpu(), 2 * layout_.get_total_bytes());
    counters_ = share_memory(gpu_signals_, 2 * sizeof(SignalCounter) * kFaces);

    const auto get_counter = [&](int rank, int face) {
      return reinterpret_cast<SignalCounter*>(counters_->get_memory(rank)) + face;
    };
    for (const int face : faces_) {
      const int peer = access.peers[face];
      remote_buffers_[face] = receive_buffers_->get_memory(peer) + layout_.get_offset(get_opposite_face(face));
      local_buffers_[face] = receive_buffers_->get_memory(host.get_rank()) + layout_.get_offset(face);
      signals_.remote_counters[face] = get_counter(peer, get_opposite_face(face));
      signals_.local_counters[face] = get_counter(host.get_rank(), face);
    }
    signals_.ranks_per_device = access.ranks_per_device;
    signals_.pack_counters = get_counter(host.get_rank(), kFaces);
    signals_.is_single_device = access.is_single_device;
    signals_.covers_all_faces = !fallback_;
    signals_.waits = waits;
  }

  FaceBuffers get_send_buffer() const override {
    return select_slot(remote_buffers_, epoch_ + 1, fallback_ ? fallback_->get_send_buffer() : FaceBuffers{});
  }
  FaceBuffers get_receive_buffer() const override {
    return select_slot(local_buffers_, epoch_, fallback_ ? fallback_->get_receive_buffer() : FaceBuffers{});
  }
  HaloSignals get_device_part() const override {
    return gpu_signals_ ? signals_.select_epoch(epoch_, get_data_as<std::uint32_t>(device_epochs_)) : HaloSignals{};
  }
  bool is_capturable() const override { return gpu_signals_ && (!fallback_ || fallback_->is_capturable()); }

  void start() override {
    ++epoch_;
    if (!device_.is_gpu()) {
      signal_neighbours();
    } else if (!gpu_signals_) {
      packed_->record(device_.get_stream());
    }
    if (fallback_) fallback_->start();
  }

  void wait() override {
    if (device_.is_gpu() && !gpu_signals_) {
      packed_->synchronize();
      signal_neighbours();
    }
    if (fallback_) fallback_->wait();
    const auto has_arrived = [&](int face) { return signals_.local_counters[face]->test_epoch(epoch_); };
    if (!gpu_signals_) wait_for_faces(faces_, *signals_.waits, has_arrived);
  }

  void skip_host_copies() override {
    if (fallback_) fallback_->skip_host_copies();
  }

 private:
  FaceBuffers select_slot(const FaceBuffers& first_slot, std::uint32_t epoch, FaceBuffers buffers) const {
    for (const int face : faces_) buffers[face] = first_slot[face] + epoch % 2 * layout_.get_total_bytes();
    return buffers;
  }

  void signal_neighbours() const {
    for (const int face : faces_) signals_.remote_counters[face]->set(epoch_);
  }

  Device& device_;
  FaceLayout layout_;
  bool gpu_signals_;
  std::shared_ptr<HaloChannel> fallback_;
  std::vector<int> faces_;  // those with peer access
  std::unique_ptr<PeerMemory> receive_buffers_;
  std::unique_ptr<PeerMemory> counters_;
  FaceBuffers remote_buffers_{};
  FaceBuffers local_buffers_{};
  HaloSignals signals_;
  std::uint32_t epoch_ = 0;  // graph replays do not advance it, so it lags by an even number
  Buffer device_epochs_ = device_.allocate_zeroed(2 * sizeof(std::uint32_t));
  std::unique_ptr<Event> packed_ = device_.make_event();
};

class DirectTransport final : public Transport {
 public:
  DirectTransport(const TransportOptions& options, const ProcessGrid& grid, Device& device,
                  std::span<InterconnectFactory* const> interconnects, std::chrono::duration<double> probe_timeout)
      : grid_(grid),
        device_(device),
        access_(query_peer_access(grid, device, options.force_system_scope)),
        p2p_(make_p2p_transport(options, grid, device)) {
    const auto make_probe = [&] { return share_host_memory(grid.get_host_ranks(), 1); };
    if (!grid.get_ranks().all(access_.gpu_signals) && !try_on_all_ranks(make_probe)) {
      access_.peers.fill(kNoPeerAccess);
      uses_p2p_only_ = true;
      return;
    }
    const auto fallback_face_count = static_cast<double>(std::ranges::count(access_.peers, kNoPeerAccess));
    std::array counts{fallback_face_count, device.is_gpu() && !access_.gpu_signals ? 1.0 : 0.0};
    grid.get_ranks().sum(counts);
    has_fallback_faces_ = counts[0] > 0;
    const bool is_time_sliced = counts[1] > 0;
    if (!access_.all_to_all && !is_time_sliced) select_interconnect(interconnects, probe_timeout);
    if (has_fallback_faces_ && !interconnect_)
      warnings_.push_back(fmt::format(
          "{} faces go through MPI: their neighbour is on another host, or its GPU cannot be mapped", counts[0]));
    if (is_time_sliced)
      warnings_.emplace_back(
          "ranks share a GPU without MPS and are time-sliced; nvidia-cuda-mps-control -d is much faster");
    uses_gpu_allreduce_ = access_.all_to_all && access_.gpu_signals;
  }

  std::unique_ptr<HaloChannel> make_channel(const FaceBytes& bytes) override {
    if (uses_p2p_only_) return p2p_->make_channel(bytes);
    const std::shared_ptr<HaloChannel> fallback = has_fallback_faces_ ? make_fallback_channel(bytes) : nullptr;
    std::unique_ptr<HaloChannel> channel = try_on_all_ranks([&] {
      return std::make_unique<DirectChannel>(grid_.get_host_ranks(), device_, access_, bytes, fallback,
                                             get_data_as<FaceWaits>(waits_));
    });
    return channel ? std::move(channel) : p2p_->make_channel(bytes);
  }

  std::unique_ptr<Allreduce> make_allreduce() override {
    if (interconnect_) return interconnect_->make_allreduce();
    const auto make_peer_allreduce = [&] {
      return uses_gpu_allreduce_ ? make_gpu_peer_allreduce(grid_.get_host_ranks(), device_, access_.is_single_device)
                                 : make_host_peer_allreduce(grid_, device_);
    };
    if (auto allreduce = uses_p2p_only_ ? nullptr : try_on_all_ranks(make_peer_allreduce)) return allreduce;
    return make_staged_allreduce(device_, make_ordered_reducer(grid_.get_ranks(), make_host_order(grid_)));
  }

  std::string describe_data_path(int face) const override {
    if (access_.peers[face] == kNoPeerAccess) return (interconnect_ ? interconnect_ : p2p_)->describe_data_path(face);
    if (!device_.is_gpu()) return "shared memory";
    return access_.gpu_signals ? "GPU stores" : "GPU stores, host signals";
  }

  std::vector<std::string> get_warnings() const override { return warnings_; }

  FaceWaits collect_face_waits() override {
    FaceWaits waits{};
    device_.copy_sync(&waits, waits_.get(), sizeof waits);
    device_.get_stream().clear(waits_.get(), sizeof waits);
    device_.get_stream().synchronize();
    std::ranges::transform(waits, p2p_->collect_face_waits(), waits.begin(), std::plus());
    return waits;
  }

 private:
  void select_interconnect(std::span<InterconnectFactory* const> factories, std::chrono::duration<double> timeout) {
    FacePeers peers;
    for (int face = 0; face < kFaces; ++face) {
      if (access_.peers[face] == kNoPeerAccess) peers[face] = grid_.get_neighbour(face);
    }
    std::shared_ptr<Interconnect> fastest;
    double min_seconds = HUGE_VAL;
    for (InterconnectFactory* const make_interconnect : factories) {
      try {
        std::shared_ptr<Interconnect> candidate = make_interconnect(grid_, device_);
        const double seconds = probe_interconnect(candidate, grid_.get_ranks(), device_, peers, timeout);
        if (seconds < min_seconds) fastest = std::move(candidate);
        min_seconds = std::min(min_seconds, seconds);
      } catch (const CollectiveError& error) {
        warnings_.push_back(fmt::format("direct drops an interconnect: {}", error.what()));
      }
    }
    if (fastest)
      interconnect_ = make_interconnect_transport(fastest, grid_.get_ranks(), device_, {peers, make_host_order(grid_)});
  }

  std::unique_ptr<HaloChannel> make_fallback_channel(FaceBytes bytes) const {
    if (interconnect_) return interconnect_->make_channel(bytes);
    for (int face = 0; face < kFaces; ++face) {
      if (access_.peers[face] != kNoPeerAccess) bytes[face] = 0;
    }
    return p2p_->make_channel(bytes);
  }

  // `create` may fail on all ranks of some hosts. Then all ranks of the job get null, and a warning gives the cause.
  template <class Factory>
  std::invoke_result_t<Factory> try_on_all_ranks(Factory create) {
    std::invoke_result_t<Factory> result;
    std::string cause;
    try {
      result = create();
    } catch (const CollectiveError& error) {
      cause = error.what();
    }
    const Communicator& ranks = grid_.get_ranks();
    const auto failed_rank = static_cast<int>(ranks.min(result ? ranks.size() : ranks.get_rank()));
    if (failed_rank == ranks.size()) return result;
    cause = ranks.broadcast(cause, failed_rank);
    if (!std::exchange(has_failed_, true)) warnings_.push_back("direct falls back to p2p: " + cause);
    return nullptr;
  }

  Buffer allocate_waits() const {
    Buffer waits =
        access_.gpu_signals ? device_.allocate(sizeof(FaceWaits)) : device_.allocate_pinned(sizeof(FaceWaits));
    const FaceWaits zeros{};
    device_.copy_sync(waits.get(), &zeros, sizeof zeros);
    return waits;
  }

  const ProcessGrid& grid_;
  Device& device_;
  PeerAccess access_;
  bool uses_gpu_allreduce_ = false;
  bool has_fallback_faces_ = false;
  bool uses_p2p_only_ = false;
  bool has_failed_ = false;
  Buffer waits_ = allocate_waits();
  std::unique_ptr<Transport> p2p_;
  std::unique_ptr<Transport> interconnect_;
  std::vector<std::string> warnings_;
};

}  // namespace

std::unique_ptr<Transport> make_direct_transport(const TransportOptions& options, const ProcessGrid& grid,
                                                 Device& device, std::span<InterconnectFactory* const> interconnects,
                                                 std::chrono::duration<double> probe_timeout) {
  return std::make_unique<DirectTransport>(options, grid, device, interconnects, probe_timeout);
}

}  // namespace invert
