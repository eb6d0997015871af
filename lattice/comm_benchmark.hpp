// Times a transport alone: one halo exchange at each message size, and the allreduce.
#pragma once

#include "lattice/context.hpp"

namespace invert {

// All three are collective. These two return the seconds per operation on the slowest rank, as a median over batches;
// no batch starts after `time_limit` seconds, which must not be negative.
//
// An exchange of both faces of dimension `mu`, of `bytes` each: a power of two, at least 8. It includes the kernels
// that write and read the buffers, since for the direct transport the write is the send.
double time_exchange(Context& context, int mu, std::size_t bytes, double time_limit);
// Requires more than one rank.
double time_allreduce(Context& context, int value_count, double time_limit);

// Exchanges run along the last dimension that the grid divides, or else to the rank itself.
CommBenchmarkResult benchmark_transport(Context& context);

}  // namespace invert
