// Gaussian smearing of one time slice of a propagator, as in Chroma: (1 + width^2 / (4 steps) Laplacian)^steps.
#pragma once

#include "dirac/gauge/gauge_field.hpp"
#include "measure/time_slice_propagator.hpp"

namespace invert {

class GaussianSmearing {
 public:
  // Collective, as is smear(). The gauge field may change between calls.
  explicit GaussianSmearing(const GaugeField& gauge);

  // In place, with the links of local time `t`.
  void smear(const FieldView& slice, int t, const GaussianSmearingParameters& parameters);
  // In place, on the global `times` of a field with any number of right-hand sides (field_algebra.hpp).
  void smear(const TimeSlicePropagator& field, std::span<const int> times,
             const GaussianSmearingParameters& parameters);

 private:
  const GaugeField& gauge_;
  Lattice slice_lattice_;
  const Stencil& stencil_;
  StencilSchedule schedule_;
  Buffer links_;
  TimeSlicePropagator workspace_;
};

}  // namespace invert
