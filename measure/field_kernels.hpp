// Site-local kernels on spinor fields that are stored as slices (slice_kernels.hpp). Read by nvcc: C++20 only.
#pragma once

#include "lattice/blas_kernels.hpp"
#include "measure/slice_kernels.hpp"

namespace invert {

// The local coordinates of site `index` of the slice at local time `t`.
INVERT_INLINE Coord get_slice_site(const Geometry& geometry, int index, int t) {
  Coord x = from_lexicographic(index, geometry.get_local_extent());
  x[kTime] = t;
  return x;
}

// Copies one right-hand side to or from `array`, indexed [t][site]. The launch has the local times for its right-hand
// sides, and so has `slices`.
struct TransferSpinorArray {
  int slice_volume;
  FieldView slices;
  Spinor<double>* array;
  bool into_field;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int t) const {
    Spinor<double>& element = array[std::int64_t{t} * slice_volume + site.index];
    if (into_field) {
      store<F::kPrecision>(site, slices[t], element);
    } else {
      element = load_spinor<F::kPrecision>(site, slices[t]);
    }
  }
};

// out = left in right. `left` acts on the spin of a site, and `right` on the source spin of each twelve consecutive
// right-hand sides. Zero entries are skipped, so a diagonal `right` works for any number of right-hand sides.
struct MultiplySpinMatrices {
  static constexpr bool kSimd = true;

  FieldView out;
  FieldView in;
  Tensor<double, kSpins, kSpins> left;
  Tensor<double, kSpins, kSpins> right;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& sites, int rhs) const {
    constexpr Precision kP = F::kPrecision;
    using R = Number<kP, Sites>;
    const int source_spin = rhs / kColours % kSpins;
    for (int row = 0; row < kSpins; ++row) {
      auto sum = Tensor<R, 1, kColours>::zero();
      for (int spins = 0; spins < kSpins * kSpins; ++spins) {
        const int alpha = spins % kSpins;
        const int beta = spins / kSpins;
        const Complex<double> weight = left(row, alpha) * right(beta, source_spin);
        if (weight.re == 0 && weight.im == 0) continue;
        sum = add_multiple(sum, weight,
                           make_scaled(load_spin(sites, in, rhs + (beta - source_spin) * kColours, alpha), One{}));
      }
      store<kP>(sites, {out[rhs].data, row, kSpins}, sum);
    }
  }
};

// Multiplies by the product of one factor each for x, y and z. `phases` is a table of make_phase_table().
struct MultiplyPlaneWave {
  Coord extent;
  const Complex<double>* phases;
  FieldView out;
  FieldView in;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int rhs) const {
    const Coord x = from_lexicographic(site.index, extent);
    const Complex<double> phase = phases[x[0]] * phases[extent[0] + x[1]] * phases[extent[0] + extent[1] + x[2]];
    Spinor<double> psi = load_spinor<F::kPrecision>(site, in[rhs]);
    INVERT_UNROLL
    for (int i = 0; i < kSpinColours; ++i) psi[i] = phase * psi[i];
    store<F::kPrecision>(site, out[rhs], psi);
  }
};

}  // namespace invert
