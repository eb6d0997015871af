// Coulomb and Landau gauge fixing, by checkerboard overrelaxation (gauge_fixing_kernel.hpp).
#pragma once

#include <optional>

#include "dirac/gauge/gauge_field.hpp"
#include "dirac/gauge/gauge_fixing_parameters.hpp"

namespace invert {

// Transforms `gauge` in place, with one further field as workspace. The links are unchanged if `on_progress` cancels,
// which returns nothing, or on an error. Collective; throws a UsageError if `fixing` is invalid, and a CollectiveError
// if its tolerance is not reached.
std::optional<GaugeFixingReport> fix_gauge(GaugeField& gauge, const GaugeFixing& fixing,
                                           const GaugeFixingCallback& on_progress = {});

}  // namespace invert
