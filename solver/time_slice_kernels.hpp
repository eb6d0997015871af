// The kernels of the time-slice criterion, for spinors in double precision. Read by nvcc: C++20 only.
#pragma once

#include "dirac/algebra/storage.hpp"

namespace invert {

// Sums |x|^2 on both parities and |r|^2 on the even one. Its right-hand side is t * rhs_count + that of the fields, and
// its sites are those of one parity in a time slice.
struct SumTimeSlices {
  Geometry geometry;
  int rhs_count;
  std::array<FieldView, 2> x;
  FieldView r;

  template <class F, class Sites>
  INVERT_INLINE std::array<double, 2> operator()(F /*formats*/, const Sites& item, int task) const {
    const Sites site{geometry.get_index_in_slice(task / rhs_count, item.index)};
    const auto load_norm2 = [&](const FieldView& field) {
      return norm2(load_spinor<F::kPrecision>(site, field[task % rhs_count]));
    };
    return {load_norm2(x[kEven]) + load_norm2(x[kOdd]), load_norm2(r)};
  }
};

// r = weight g5 r on the even sites, with a weight for each local time slice and right-hand side.
struct ScaleTimeSlices {
  Geometry geometry;
  int rhs_count;
  const double* weights;  // [t][rhs]
  FieldView r;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int rhs) const {
    const double weight = weights[geometry.get_site(kEven, site.index).x[kTime] * rhs_count + rhs];
    Spinor<double> psi = load_spinor<F::kPrecision>(site, r[rhs]);
    INVERT_UNROLL
    for (int i = 0; i < kSpinColours; ++i) psi[i] = (i < kChiralSize ? weight : -weight) * psi[i];
    store<F::kPrecision>(site, r[rhs], psi);
  }
};

}  // namespace invert
