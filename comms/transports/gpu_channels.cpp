// The channels in which the host transfers its GPU's halos through a PersistentExchange.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "comms/coord.hpp"
#include "comms/faces.hpp"
#include "comms/gpu_sharing.hpp"
#include "comms/signals.hpp"
#include "comms/spin.hpp"
#include "comms/transport.hpp"
#include "comms/transports/persistent_exchange.hpp"
#include "runtime/cache_line.hpp"
#include "runtime/device.hpp"

namespace invert {
namespace {

// The exchange starts in wait(), so that the host has enqueued the overlapping work before it blocks.
class GpuChannel : public HaloChannel {
 public:
  FaceBuffers get_send_buffer() const final {
    return device_buffers_ ? exchange_.layout.get_buffers(device_buffers_.get()) : exchange_.get_send_buffer();
  }
  FaceBuffers get_receive_buffer() const final {
    return device_buffers_ ? exchange_.layout.get_buffers(get_receive_base()) : exchange_.get_receive_buffer();
  }

  void skip_host_copies() final {
    device_buffers_ = device_.allocate_zeroed(2 * get_bytes());
    stages_copies_ = false;
  }

 protected:
  GpuChannel(HostExchange exchange, Device& device, bool stages_copies)
      : exchange_(std::move(exchange)),
        device_(device),
        stages_copies_(stages_copies),
        device_buffers_(stages_copies ? device.allocate_zeroed(2 * get_bytes()) : Buffer()) {}

  std::size_t get_bytes() const { return exchange_.layout.get_total_bytes(); }
  std::byte* get_receive_base() const { return device_buffers_.get() + get_bytes(); }

  // Sends each face once wait_packed(face) has returned, and calls on_receive(face) for each as it arrives. A packed
  // face also implies that the receive buffer of the previous epoch has been read.
  template <class WaitPacked, class OnReceive>
  void exchange_by_face(WaitPacked wait_packed, OnReceive on_receive) {
    const std::vector<int>& faces = exchange_.layout.get_faces();
    const auto test_and_forward = [&](int face) {
      if (!exchange_.backend->test_receive(face)) return false;
      on_receive(face);
      return true;
    };
    std::vector<int> pending;  // the faces that a neighbour at the same stage has sent
    for (const int face : faces) {
      wait_packed(face);
      if (face == faces.front()) exchange_.backend->start_receives();
      exchange_.backend->start_send(face);
      pending.push_back(get_opposite_face(face));
      if (face != faces.back()) std::erase_if(pending, test_and_forward);
    }
    wait_for_faces(pending, exchange_.waits, test_and_forward);
    exchange_.backend->wait_sends();
  }

  HostExchange exchange_;
  Device& device_;
  bool stages_copies_;
  Buffer device_buffers_;  // send and receive buffer; if null, kernels use those of `exchange_`
};

// Large faces are copied individually, overlapping the transfer of others. For small faces the call overhead exceeds
// the gain.
class StagedCopyChannel final : public GpuChannel {
 public:
  StagedCopyChannel(HostExchange exchange, Device& device, bool uses_gpu_buffers)
      : GpuChannel(std::move(exchange), device, !uses_gpu_buffers) {
    for (const int face : exchange_.layout.get_faces()) copy_events_[face] = device.make_event();
  }

  void start() override {
    ready_->record(device_.get_stream());
    if (!stages_copies_) return;
    copy_stream_->wait_for(*ready_);
    if (!copies_per_face()) {
      copy_to_host(0, get_bytes());
      return ready_->record(*copy_stream_);
    }
    for (const int face : exchange_.layout.get_faces()) {
      copy_to_host(exchange_.layout.get_offset(face), exchange_.layout.get_bytes(face));
      copy_events_[face]->record(*copy_stream_);
    }
  }

  void wait() override {
    if (copies_per_face()) {
      exchange_by_face(
          [&](int face) { copy_events_[face]->synchronize(); },
          [&](int face) { copy_to_device(exchange_.layout.get_offset(face), exchange_.layout.get_bytes(face)); });
    } else {
      ready_->synchronize();
      exchange_.start_all();
      exchange_.wait_all();
      if (!stages_copies_) return;
      copy_to_device(0, get_bytes());
    }
    ready_->record(*copy_stream_);
    device_.get_stream().wait_for(*ready_);
  }

 private:
  static constexpr std::size_t kLargeFaceBytes = 48 << 10;

  bool copies_per_face() const {
    return stages_copies_ && get_bytes() >= kLargeFaceBytes * exchange_.layout.get_faces().size();
  }
  void copy_to_host(std::size_t offset, std::size_t bytes) {
    copy_stream_->copy(exchange_.backend->get_send_buffer() + offset, device_buffers_.get() + offset, bytes);
  }
  void copy_to_device(std::size_t offset, std::size_t bytes) {
    copy_stream_->copy(get_receive_base() + offset, exchange_.backend->get_receive_buffer() + offset, bytes);
  }

  std::unique_ptr<Stream> copy_stream_ = device_.make_side_stream();
  std::unique_ptr<Event> ready_ = device_.make_event();
  std::array<std::unique_ptr<Event>, kFaces> copy_events_;
};

class HostProxyChannel final : public GpuChannel {
 public:
  HostProxyChannel(HostExchange exchange, Device& device, const GpuSharing& sharing)
      : GpuChannel(std::move(exchange), device, false) {
    *get_data_as<HostProxySignals>(host_proxy_) = {};
    signals_ = {.host_proxy = get_data_as<HostProxySignals>(host_proxy_),
                .ranks_per_device = sharing.ranks_per_device,
                .is_single_device = true,
                .covers_all_faces = true};
    for (const int face : exchange_.layout.get_faces()) {
      signals_.remote_counters[face] = get_data_as<SignalCounter>(counters_) + face;
      signals_.local_counters[face] = get_data_as<SignalCounter>(counters_) + kFaces + face;
    }
  }

  void start() override { ++epoch_; }
  HaloSignals get_device_part() const override {
    return signals_.select_epoch(epoch_, get_data_as<std::uint32_t>(device_epochs_));
  }

  void wait() override {
    HostProxySignals& host_proxy = *signals_.host_proxy;
    const std::vector<int>& faces = exchange_.layout.get_faces();
    const auto is_packed = [&](int face) { return host_proxy.packed[face].test_epoch(epoch_); };
    for (std::size_t offset = 0; offset < get_bytes() && !is_packed(faces.front());)
      offset = prefetch_receive_buffer(offset);
    exchange_by_face([&](int face) { wait_for_kernel([&] { return is_packed(face); }); },
                     [&](int face) { host_proxy.arrived[face].set(epoch_); });
  }

 private:
  // GPU reads evict the receive buffer from this core's cache. A write prefetch during idle time speeds up the copy
  // into it. Returns the offset at which to continue.
  std::size_t prefetch_receive_buffer(std::size_t offset) const {
    const std::size_t end = std::min(offset + 16 * kCacheLineBytes, get_bytes());
    const std::byte* const receive_buffer = exchange_.backend->get_receive_buffer();
    for (; offset < end; offset += kCacheLineBytes) __builtin_prefetch(receive_buffer + offset, 1);
    return end;
  }

  // A kernel that has failed never signals, so a long wait checks the stream for errors.
  template <class Predicate>
  void wait_for_kernel(Predicate is_done) {
    spin_until([&, poll_count = 0U]() mutable {
      if (++poll_count % 4096 == 0) device_.get_stream().throw_if_failed();
      return is_done();
    });
  }

  Buffer host_proxy_ = device_.allocate_pinned(sizeof(HostProxySignals));
  Buffer counters_ = device_.allocate_zeroed(sizeof(SignalCounter) * 2 * kFaces);
  Buffer device_epochs_ = device_.allocate_zeroed(2 * sizeof(std::uint32_t));
  HaloSignals signals_;
  std::uint32_t epoch_ = 0;
};

}  // namespace

std::unique_ptr<HaloChannel> make_staged_copy_channel(HostExchange exchange, Device& device, bool uses_gpu_buffers) {
  return std::make_unique<StagedCopyChannel>(std::move(exchange), device, uses_gpu_buffers);
}

std::unique_ptr<HaloChannel> make_host_proxy_channel(HostExchange exchange, Device& device, const GpuSharing& sharing) {
  return std::make_unique<HostProxyChannel>(std::move(exchange), device, sharing);
}

}  // namespace invert
