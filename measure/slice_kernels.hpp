// Kernels that treat each time slice on its own.
//
// A *slice* is a field of spinors in double on the sites of one local time slice, numbered with x fastest. The slice of
// a propagator has twelve right-hand sides, 3 spin + colour of the source. Read by nvcc: C++20 only.
#pragma once

#include "dirac/gauge/gauge_kernels.hpp"

namespace invert {

// Loads one `spin` of right-hand side `rhs`. A spinor in double lies in memory as its four colour vectors would.
template <class Sites>
INVERT_INLINE auto load_spin(const Sites& sites, const FieldView& slice, int rhs, int spin) {
  return load<Precision::kDouble, 1, kColours>(sites, {slice[rhs].data, spin, kSpins});
}

// Copies between a slice and local time t of a field on both parities.
struct TransferSlice {
  Geometry geometry;
  int t;
  std::array<FieldView, 2> field;
  FieldView slice;
  bool into_field;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int rhs) const {
    constexpr Precision kP = F::kPrecision;
    Coord x = from_lexicographic(site.index, geometry.get_local_extent());
    x[kTime] = t;
    const Sites field_site{geometry.get_index(x)};
    const SiteDataView data = field[Geometry::get_parity(x)][rhs];
    if (into_field) {
      store<kP>(field_site, data, load_spinor<kP>(site, slice[rhs]));
    } else {
      store<kP>(site, slice[rhs], load_spinor<kP>(field_site, data));
    }
  }
};

// Writes the slice of a propagator to the array `plain`, indexed [site][sink spin][source spin](sink, source colour).
struct ExportSlice {
  FieldView slice;
  Link* plain;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int spins) const {
    Link& block = plain[std::int64_t{site.index} * kSpins * kSpins + spins];
    for (int b = 0; b < kColours; ++b) {
      const auto vector = load_spin(site, slice, spins % kSpins * kColours + b, spins / kSpins);
      for (int a = 0; a < kColours; ++a) block(a, b) = vector[a];
    }
  }
};

// The inverse of ExportSlice, for one right-hand side.
struct ImportSlice {
  FieldView slice;
  const Link* plain;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int rhs) const {
    Spinor<double> psi;
    INVERT_UNROLL
    for (int i = 0; i < kSpinColours; ++i) {
      psi[i] = plain[(std::int64_t{site.index} * kSpins + i / kColours) * kSpins + rhs / kColours](i % kColours,
                                                                                                   rhs % kColours);
    }
    store<F::kPrecision>(site, slice[rhs], psi);
  }
};

}  // namespace invert
