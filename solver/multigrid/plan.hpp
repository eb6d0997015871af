// Chooses the levels of multigrid, and the aggregates and test vectors of each, from the sizes alone.
#pragma once

#include <expected>
#include <string>

#include "lattice/geometry.hpp"
#include "solver/parameters.hpp"

namespace invert {

// From the finest level to the coarsest, for the lattice of which `geometry` is one rank's block. What `options` states
// is obeyed; the error says why that, or any coarsening, is impossible.
std::expected<std::vector<MultigridLevel>, std::string> plan_levels(const MultigridOptions& options,
                                                                    const Geometry& geometry, bool is_gpu);

}  // namespace invert
