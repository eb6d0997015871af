// The direct transport with its choice of interconnects as a parameter.
#pragma once

#include "comms/transport.hpp"
#include "comms/transports/interconnect_probe.hpp"

namespace invert {

// Neighbours without peer access use the fastest of `interconnects` that passes probe_interconnect(), or else MPI.
std::unique_ptr<Transport> make_direct_transport(const TransportOptions& options, const ProcessGrid& grid,
                                                 Device& device, std::span<InterconnectFactory* const> interconnects,
                                                 std::chrono::duration<double> probe_timeout);

}  // namespace invert
