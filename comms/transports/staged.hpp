// The host-driven transports, which stage data in memory that their library can access.
#pragma once

#include <functional>
#include <span>

#include "comms/transports/persistent_exchange.hpp"

namespace invert {

using Reducer = std::function<void(std::span<double>)>;

// `reduce` runs on the host, once the device has produced the values.
std::unique_ptr<Allreduce> make_staged_allreduce(Device& device, Reducer reduce);

// Allocates a zeroed send or receive buffer for the layout of one exchange.
using BufferFactory = std::function<Buffer()>;

// The library-specific part of a host-driven transport. Both factories are collective.
struct StagedBackend {
  std::string library;
  std::function<std::unique_ptr<PersistentExchange>(const FaceLayout&, const BufferFactory&)> make_exchange;
  std::function<Reducer()> make_reducer;
};

std::unique_ptr<Transport> make_staged_transport(const TransportOptions& options, const ProcessGrid& grid,
                                                 Device& device, StagedBackend backend);

}  // namespace invert
