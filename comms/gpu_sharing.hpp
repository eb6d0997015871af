// How the ranks of a host share their GPUs, or the host's memory.
#pragma once

#include <algorithm>

#include "comms/communicator.hpp"
#include "runtime/device.hpp"

namespace invert {

struct GpuSharing {
  // Collective over the ranks of a host.
  GpuSharing(const Communicator& host_ranks, const Device& device)
      : ranks_per_device(
            static_cast<int>(std::ranges::count(host_ranks.gather(device.get_identity()), device.get_identity()))),
        can_spin_wait(
            host_ranks.all(device.is_gpu() && (ranks_per_device == 1 || device.supports_concurrent_processes()))) {}

  int ranks_per_device;  // including this rank
  // Whether kernels may spin-wait for other ranks; equal on all ranks of a host. Ranks that share a GPU without MPS are
  // time-sliced, and a spinning kernel consumes its whole time slice.
  bool can_spin_wait;
};

}  // namespace invert
