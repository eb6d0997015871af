// The flags that select the action: --dslash-type, the clover coefficients, anisotropy, twists and the time boundary.
#pragma once

#include "app/options/flags.hpp"

namespace invert {

// Sets options.wilson and options.mus, after options.kappas. Throws a UsageError.
void resolve_action(const Flags& flags, Options& options);

// The flags other than --clover-csw and --fermion-t-boundary that differ from their defaults, as "name = values".
std::vector<std::string> list_action_settings(const Options& options);

}  // namespace invert
