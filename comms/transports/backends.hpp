// The factories of the host-driven transports, one source file each. All are collective.
#pragma once

#include "comms/transport.hpp"

namespace invert {

using TransportFactory = std::unique_ptr<Transport>(const TransportOptions&, const ProcessGrid&, Device&);
TransportFactory make_p2p_transport, make_rma_transport, make_qmp_transport;

}  // namespace invert
