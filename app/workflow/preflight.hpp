// Checks the output paths before any computation.
#pragma once

#include "app/workflow/ensemble.hpp"

namespace invert {

// Throws if an output cannot be written, or would replace something. Creates the --output directory, unless in a dry
// run. Collective.
void check_outputs(const Options& options, const std::vector<Configuration>& configurations, const Coord& lattice,
                   const Communicator& ranks);

// The free space of the file system that holds `path`, or would hold it.
double query_free_disk_bytes(const std::string& path);

}  // namespace invert
