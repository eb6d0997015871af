// The constraints between the flags that select the solver and shape its multigrid levels.
#pragma once

#include "app/options/flags.hpp"

namespace invert {

// Sets `method`, `multigrid` and `workload` of options.solver, and adds to options.notes. The kappas and sources of
// `options` must be resolved. Throws a UsageError.
void resolve_solver(const Flags& flags, Options& options);

}  // namespace invert
