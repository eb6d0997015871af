// Checks one transport on the ranks of the job against the one-rank solution, and times it.
#pragma once

#include "app/self_test/reference_problem.hpp"
#include "comms/communicator.hpp"

namespace invert {

// Collective. A CollectiveError makes the transport unavailable if it occurs before the first exchange is complete, and
// failed if it occurs later.
TransportCheck check_transport(const api::Context& context, const Decomposition& decomposition,
                               const api::LatticeOptions& options, const ReferenceSolution& reference,
                               const Communicator& ranks);

}  // namespace invert
