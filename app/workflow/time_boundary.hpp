// The time boundary of a job, whose default follows the gauge files. All its configurations share one.
#pragma once

#include "app/options/options.hpp"
#include "comms/communicator.hpp"

namespace invert {

// Returns `options` with the boundary and the default source that the first readable gauge file implies, after checking
// the action and the sources on `lattice`. Collective; throws a UsageError.
Options apply_time_boundary(Options options, const Coord& lattice, const Communicator& ranks);

// Throws a CollectiveError if a configuration with these observables cannot have the boundary of `options`.
void check_time_boundary(const Options& options, const GaugeObservables& gauge);

}  // namespace invert
