// Halo exchange and allreduce between ranks. A transport handles bytes, never spinors.
//
// Channels and allreduces are created once, then started and awaited by all ranks in the same order. Both calls are
// ordered on the device's stream: start() follows the kernel that produced the data, and kernels enqueued after wait()
// see the result. Work enqueued between the two overlaps the transfer.
//
// A GPU-driven transport has a device part, which some kernel between start() and wait() must run.
#pragma once

#include <memory>
#include <string>

#include "comms/faces.hpp"
#include "comms/process_grid.hpp"
#include "comms/signals.hpp"
#include "runtime/device.hpp"

namespace invert {

class HaloChannel {
 public:
  virtual ~HaloChannel() = default;
  // The send buffers of the next exchange.
  virtual FaceBuffers get_send_buffer() const = 0;
  virtual void start() = 0;
  // The signals of the most recently started exchange.
  virtual HaloSignals get_device_part() const { return {}; }
  virtual void wait() = 0;
  // The receive buffers of the most recently started exchange, valid until the next start().
  virtual FaceBuffers get_receive_buffer() const = 0;

  // Whether the host is not involved, so that Device::capture_graph can capture exchanges. Buffers may alternate: the
  // number of exchanges on this channel must be even, both in a graph and between its replays.
  virtual bool is_capturable() const { return false; }
  // For benchmarks only: disables the transfers between the GPU and the host.
  virtual void skip_host_copies() {}
};

// Sums up to kMaxAllreduceCount doubles in place over all ranks. The result is bitwise identical on all ranks.
class Allreduce {
 public:
  virtual ~Allreduce() = default;
  // Memory that kernels can address.
  virtual double* get_values() const = 0;
  virtual void start(int count) = 0;
  virtual PeerAllreduce get_device_part(int /*count*/) const { return {}; }
  // Returns the nanoseconds that the host spent on the sum itself, rather than on waiting for its device.
  virtual std::int64_t wait() = 0;
  virtual bool is_capturable() const { return false; }
};

class Transport {
 public:
  virtual ~Transport() = default;
  // Both are collective, as is destroying what they return.
  virtual std::unique_ptr<HaloChannel> make_channel(const FaceBytes& bytes) = 0;
  virtual std::unique_ptr<Allreduce> make_allreduce() = 0;

  // A short description of the data path that this rank's halo takes across `face`.
  virtual std::string describe_data_path(int face) const = 0;
  // Performance warnings for the whole job; identical on all ranks.
  virtual std::vector<std::string> get_warnings() const { return {}; }
  // The wait times of all channels since the previous call.
  virtual FaceWaits collect_face_waits() = 0;
};

// Collective; throws a CollectiveError. `grid` and `device` must outlive the transport.
std::unique_ptr<Transport> make_transport(const TransportOptions& options, const ProcessGrid& grid, Device& device);

}  // namespace invert
