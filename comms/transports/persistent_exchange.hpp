// The interface that a communication library implements for a halo exchange, and the host-driven channels built on it.
#pragma once

#include "comms/gpu_sharing.hpp"
#include "comms/spin.hpp"
#include "comms/transport.hpp"
#include "comms/transports/face_layout.hpp"
#include "comms/transports/progress_thread.hpp"

namespace invert {

// One exchange between fixed buffers, laid out by a FaceLayout.
class PersistentExchange {
 public:
  PersistentExchange(Buffer send_buffer, Buffer receive_buffer)
      : send_buffer_(std::move(send_buffer)), receive_buffer_(std::move(receive_buffer)) {}
  virtual ~PersistentExchange() = default;
  std::byte* get_send_buffer() const { return send_buffer_.get(); }
  virtual std::byte* get_receive_buffer() const { return receive_buffer_.get(); }
  // The receive buffer is not written before this call.
  virtual void start_receives() = 0;
  // Called for each face, in order.
  virtual void start_send(int face) = 0;
  // Called for each face until it returns true, possibly before all sends have started.
  virtual bool test_receive(int face) = 0;
  // Called after all receives have completed. Waits until the send buffer may be overwritten.
  virtual void wait_sends() {}

 protected:
  Buffer send_buffer_;
  Buffer receive_buffer_;
};

struct HostExchange {
  FaceLayout layout;
  std::unique_ptr<PersistentExchange> backend;
  FaceWaits& waits;

  FaceBuffers get_send_buffer() const { return layout.get_buffers(backend->get_send_buffer()); }
  FaceBuffers get_receive_buffer() const { return layout.get_buffers(backend->get_receive_buffer()); }
  void start_all() const {
    backend->start_receives();
    for (const int face : layout.get_faces()) backend->start_send(face);
  }
  void wait_all() const {
    wait_for_faces(layout.get_faces(), waits, [&](int face) { return backend->test_receive(face); });
    backend->wait_sends();
  }
};

// `progress_thread` may be null.
std::unique_ptr<HaloChannel> make_cpu_channel(HostExchange exchange, ProgressThread* progress_thread);
// The host waits for the packing kernel. The copy engine stages the data unless `uses_gpu_buffers`.
std::unique_ptr<HaloChannel> make_staged_copy_channel(HostExchange exchange, Device& device, bool uses_gpu_buffers);
// Kernels access the pinned buffers of `exchange` directly, and synchronize with the host per face through signals.
std::unique_ptr<HaloChannel> make_host_proxy_channel(HostExchange exchange, Device& device, const GpuSharing& sharing);

}  // namespace invert
