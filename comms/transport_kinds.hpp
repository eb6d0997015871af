// The list of all transports, whether or not this build has them.
#pragma once

#include "comms/transport_options.hpp"

namespace invert {

// --comm accepts these, and --self-test checks them in this order.
inline constexpr std::array kTransportKinds{TransportKind::kDirect, TransportKind::kP2p,  TransportKind::kRma,
                                            TransportKind::kQmp,    TransportKind::kNccl, TransportKind::kNvshmem};

}  // namespace invert
