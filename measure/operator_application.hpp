// Applies the Wilson(-clover) matrix M to a spinor field (field_algebra.hpp), in double precision and with the links as
// stored. Collective throughout.
#pragma once

#include "dirac/wilson/full_operator.hpp"
#include "measure/time_slice_propagator.hpp"

namespace invert {

class OperatorApplication {
 public:
  // The gauge field must outlive this object and remain unchanged.
  OperatorApplication(const GaugeField& gauge, const WilsonParameters& parameters);

  // out = M in
  void apply(const TimeSlicePropagator& out, const TimeSlicePropagator& in);

 private:
  WilsonMatrix matrix_;
  FullWilsonOperator operator_;
  Field input_;
  Field output_;
};

}  // namespace invert
