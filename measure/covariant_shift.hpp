// The covariant shift of a spinor field (field_algebra.hpp) by one site:
//
//   forward:  out(x) = U_mu(x) in(x + mu),        backward:  out(x) = U_mu(x - mu)^+ in(x - mu)
#pragma once

#include "dirac/gauge/gauge_field.hpp"
#include "measure/time_slice_propagator.hpp"

namespace invert {

// For distinct fields. A step across the boundary of the lattice is multiplied by `boundary_factor`. Collective.
void shift_covariantly(const TimeSlicePropagator& out, const TimeSlicePropagator& in, const GaugeField& gauge, int face,
                       double boundary_factor);

}  // namespace invert
