// The allreduces of the direct transport, which add in the order of make_host_order(). Construction is collective.
#pragma once

#include "comms/transport.hpp"

namespace invert {

// Runs on the GPUs alone. All `ranks` must share a host and have peer access to each other.
std::unique_ptr<Allreduce> make_gpu_peer_allreduce(const Communicator& ranks, Device& device, bool is_single_device);
// Runs on the hosts: through shared memory within each, and through MPI among them.
std::unique_ptr<Allreduce> make_host_peer_allreduce(const ProcessGrid& grid, Device& device);

}  // namespace invert
