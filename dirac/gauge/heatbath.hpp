// Quenched gauge fields with the Wilson action.
#pragma once

#include "dirac/gauge/gauge_field.hpp"

namespace invert {

// One heatbath and one overrelaxation update of every link. The random numbers depend on the seed, on `sweep`, which
// counts from the start of the chain, and on the link's global position. Collective.
void run_heatbath_sweep(GaugeField& gauge, double beta, std::uint64_t seed, int sweep);

}  // namespace invert
