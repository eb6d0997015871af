// The transport over an Interconnect. Halos and sums run on one high-priority stream beside the kernels, in the same
// order on all ranks, and a graph can capture them.
#pragma once

#include "comms/transport.hpp"
#include "comms/transports/interconnect_probe.hpp"
#include "comms/transports/sum_order.hpp"

namespace invert {

struct InterconnectRoutes {
  FacePeers peers;
  SumOrder sum_order;
};

// `interconnect` must have passed probe_interconnect(). A channel exchanges only the faces with a peer.
std::unique_ptr<Transport> make_interconnect_transport(std::shared_ptr<Interconnect> interconnect,
                                                       const Communicator& ranks, Device& device,
                                                       InterconnectRoutes routes);

// For all faces, with sums in rank order. Collective; throws a CollectiveError.
std::unique_ptr<Transport> make_interconnect_transport(InterconnectFactory* make_interconnect, const ProcessGrid& grid,
                                                       Device& device);

}  // namespace invert
