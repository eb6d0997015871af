// The order in which the terms of the ranks are added. It alone determines the bits of a sum.
#pragma once

#include "comms/transports/staged.hpp"
#include "runtime/ordered_sum.hpp"

namespace invert {

using SumOrder = std::vector<SumTerm>;

SumOrder make_rank_order(const Communicator& ranks);
// The ranks of each host in rank order, and then the hosts in the order of their first ranks. Collective.
SumOrder make_host_order(const ProcessGrid& grid);

// Gathers the terms of `ranks` through MPI.
Reducer make_ordered_reducer(Communicator ranks, SumOrder order);

}  // namespace invert
