// Noise and dilution (noise.hpp) on the slices of local time `t`. Read by nvcc: C++20 only.
#pragma once

#include "measure/field_kernels.hpp"
#include "measure/noise.hpp"

namespace invert {

// The noise depends only on `key`, the global site and first_hit + rhs.
struct FillSliceNoise {
  Geometry geometry;
  int t;
  FieldView slice;
  NoiseKind kind;
  std::uint64_t key;
  int first_hit;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int rhs) const {
    constexpr double kZ4Scale = std::numbers::sqrt2 / 2;
    RandomStream random(key, RandomUse::kNoiseSource,
                        geometry.get_global_index(get_slice_site(geometry, site.index, t)),
                        static_cast<std::uint32_t>(first_hit) + rhs);
    Spinor<double> psi;
    if (kind == NoiseKind::kGaussian) {
      for (int i = 0; i < kSpinColours; ++i) psi[i] = random.draw_gaussian();
    } else {
      const auto signs = random.draw_z4<kSpinColours>();
      INVERT_UNROLL
      for (int i = 0; i < kSpinColours; ++i) {
        psi[i] = kind == NoiseKind::kZ2 ? Complex<double>{signs[i].re, 0}
                                        : Complex<double>{kZ4Scale * signs[i].re, kZ4Scale * signs[i].im};
      }
    }
    store<F::kPrecision>(site, slice[rhs], psi);
  }
};

// Right-hand side `rhs` of `out`, which is zero before, becomes partition first_partition + rhs of `in`.
struct DiluteSlice {
  Geometry geometry;
  int t;
  FieldView out;
  SiteDataView in;
  Dilution dilution;
  std::int64_t first_partition;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int rhs) const {
    const Coord x = geometry.to_global(get_slice_site(geometry, site.index, t));
    Coord residue{};
    Coord quotient{};
    INVERT_UNROLL
    for (int mu = 0; mu < kDims; ++mu) {
      residue[mu] = x[mu] % dilution.interlace[mu];
      quotient[mu] = x[mu] / dilution.interlace[mu];
    }
    std::int64_t site_class = to_lexicographic(residue, dilution.interlace);
    if (dilution.parity) site_class = 2 * site_class + Geometry::get_parity(quotient);
    const std::int64_t partition = first_partition + rhs;
    if (site_class != partition / dilution.count_site_partitions()) return;

    Spinor<double> psi = load_spinor<F::kPrecision>(site, in);
    INVERT_UNROLL
    for (int i = 0; i < kSpinColours; ++i) {
      const int spin = dilution.spin ? i / kColours : 0;
      const int component_class = dilution.colour ? kColours * spin + i % kColours : spin;
      if (component_class != partition % dilution.count_site_partitions()) psi[i] = {0, 0};
    }
    store<F::kPrecision>(site, out[rhs], psi);
  }
};

}  // namespace invert
