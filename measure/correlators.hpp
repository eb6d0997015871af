// Mesons and nucleons from the propagators of one source. docs/conventions.md defines them.
#pragma once

#include "dirac/gauge/gauge_field.hpp"
#include "measure/results.hpp"
#include "measure/time_slice_propagator.hpp"

namespace invert {

// Contracts all pairs of `propagators`, which hold the local time slices. They are read once for each sink, a slice at
// a time. Collective.
Contractions contract(const GaugeField& gauge, std::span<const TimeSlicePropagator* const> propagators,
                      const Source& source, const Measurements& measurements, bool antiperiodic_time);

// Throws a CollectiveError that names the first correlator with a NaN or an infinity.
void check_finite(const Contractions& contractions);

}  // namespace invert
