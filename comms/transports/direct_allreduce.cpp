// Both allreduces use the slot protocol of PeerAllreduce.
#include "comms/transports/direct_allreduce.hpp"

#include <algorithm>

#include "comms/spin.hpp"
#include "comms/transports/peer_memory.hpp"
#include "comms/transports/sum_order.hpp"

namespace invert {
namespace {

std::size_t get_slot_bytes(const Communicator& ranks) { return 2 * sizeof(AllreduceSlot) * ranks.size(); }

std::vector<AllreduceSlot*> list_slots(const PeerMemory& memory, const Communicator& ranks) {
  std::vector<AllreduceSlot*> slots(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank)
    slots[rank] = reinterpret_cast<AllreduceSlot*>(memory.get_memory(rank));
  return slots;
}

class GpuPeerAllreduce final : public Allreduce {
 public:
  GpuPeerAllreduce(const Communicator& ranks, Device& device, bool is_single_device)
      : ranks_(ranks),
        is_single_device_(is_single_device),
        memory_(share_gpu_memory(ranks, device, get_slot_bytes(ranks), ranks.list_ranks())),
        slots_(device.upload<AllreduceSlot*>(list_slots(*memory_, ranks))),
        epoch_(device.allocate_zeroed(sizeof(std::uint32_t))),
        values_(device.allocate_zeroed(kMaxAllreduceCount * sizeof(double))) {}

  double* get_values() const override { return get_data_as<double>(values_); }
  void start(int /*count*/) override {}
  PeerAllreduce get_device_part(int count) const override {
    auto* const epoch = get_data_as<std::uint32_t>(epoch_);
    auto* const slots = get_data_as<AllreduceSlot*>(slots_);
    return {epoch, slots, ranks_.get_rank(), ranks_.size(), get_values(), count, is_single_device_};
  }
  std::int64_t wait() override { return 0; }
  bool is_capturable() const override { return true; }

 private:
  Communicator ranks_;
  bool is_single_device_;
  std::unique_ptr<PeerMemory> memory_;
  Buffer slots_;
  Buffer epoch_;
  Buffer values_;
};

class HostPeerAllreduce {
 public:
  explicit HostPeerAllreduce(const ProcessGrid& grid)
      : host_(grid.get_host_ranks()),
        has_multiple_hosts_(host_.size() < grid.get_ranks().size()),
        memory_(share_host_memory(host_, get_slot_bytes(host_))),
        slots_(list_slots(*memory_, host_)) {
    const Communicator leaders = grid.get_ranks().split(host_.is_root() ? 0 : 1);
    sum_over_leaders_ = make_ordered_reducer(leaders, make_rank_order(leaders));
  }

  void operator()(std::span<double> values) {
    sum_on_host(values);
    if (!has_multiple_hosts_) return;
    // The second sum broadcasts the leader's result within the host.
    if (host_.is_root()) {
      sum_over_leaders_(values);
    } else {
      std::ranges::fill(values, 0);
    }
    sum_on_host(values);
  }

 private:
  void sum_on_host(std::span<double> values) {
    const PeerAllreduce sum{&epoch_,      slots_.data(), host_.get_rank(),
                            host_.size(), values.data(), static_cast<int>(values.size())};
    ++epoch_;
    for (int peer = 0; peer < sum.ranks; ++peer) sum.put_values(peer, epoch_);
    for (int peer = 0; peer < sum.ranks; ++peer) spin_until([&] { return sum.test_slot(peer, epoch_); });
    for (int i = 0; i < sum.count; ++i) sum.reduce_slots(i, epoch_);
  }

  Communicator host_;
  Reducer sum_over_leaders_;
  bool has_multiple_hosts_;
  std::shared_ptr<PeerMemory> memory_;
  std::vector<AllreduceSlot*> slots_;
  std::uint32_t epoch_ = 0;
};

}  // namespace

std::unique_ptr<Allreduce> make_gpu_peer_allreduce(const Communicator& ranks, Device& device, bool is_single_device) {
  return std::make_unique<GpuPeerAllreduce>(ranks, device, is_single_device);
}

std::unique_ptr<Allreduce> make_host_peer_allreduce(const ProcessGrid& grid, Device& device) {
  return make_staged_allreduce(device, HostPeerAllreduce(grid));
}

}  // namespace invert
