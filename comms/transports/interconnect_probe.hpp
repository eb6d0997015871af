// Connects an Interconnect at start-up, verifies its halos and sums with a pattern, and times them.
#pragma once

#include <chrono>

#include "comms/transports/interconnect_halos.hpp"

namespace invert {

// The libraries take longer to connect more ranks.
inline std::chrono::duration<double> get_probe_timeout(const Communicator& ranks) {
  return std::chrono::duration<double>(10 + ranks.size() / 16.0);
}

// Returns the slowest rank's seconds for an exchange and a gather. If a stage fails on any rank or exceeds `timeout`,
// aborts the interconnect and throws a CollectiveError. Collective.
double probe_interconnect(const std::shared_ptr<Interconnect>& interconnect, const Communicator& ranks, Device& device,
                          const FacePeers& peers, std::chrono::duration<double> timeout);

}  // namespace invert
