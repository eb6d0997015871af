// One step of Gaussian smearing on a slice (slice_kernels.hpp), with the covariant spatial Laplacian:
//
//   out(x) = in(x) + weight sum over the six spatial faces of [U_face(x) in(x + face) - in(x)]
//
// Read by nvcc: C++20 only.
#pragma once

#include "dirac/gauge/gauge_kernels.hpp"
#include "lattice/stencil/face_kernels.hpp"

namespace invert {

constexpr int kSpatialFaces = 2 * kTime;

// Gives each site of local time t its six links. The right-hand side is the face.
struct StoreSliceLinks {
  GaugeView gauge;
  int t;
  std::byte* links;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int face) const {
    Coord x = from_lexicographic(site.index, gauge.geometry.get_local_extent());
    x[kTime] = t;
    store_link<F::kPrecision, kFullLink>(site, {links, face, kSpatialFaces}, gauge.get_link(x, face));
  }
};

struct SmearSlice {
  static constexpr bool kSimd = true;
  static constexpr bool kRunsControlTask = true;

  std::array<GatherTable, kFaces> neighbours;
  std::byte* links;
  double weight;
  FieldView in;
  FieldView out;
  HaloViews halos;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& sites, int rhs) const {
    constexpr Precision kP = F::kPrecision;
    using R = Number<kP, Sites>;
    Spinor<R> sum = Spinor<R>::zero();
    for (int face = 0; face < kSpatialFaces; ++face) {
      Spinor<R> psi = gather_tensor<kP, kSpins, kColours>(sites, neighbours[face], in[rhs], halos[face][rhs]);
      auto u = load_link<kP, Number<kP, Sites>, kFullLink>(sites, {links, face, kSpatialFaces});
      INVERT_UNROLL
      for (int i = 0; i < kSpinColours; ++i) {
        INVERT_UNROLL
        for (int c = 0; c < kColours; ++c)
          sum[i] = add_product(sum[i], u.tensor(i % kColours, c), psi(i / kColours, c));
      }
    }
    store<kP>(sites, out[rhs], R(weight) * sum + R(1 - kSpatialFaces * weight) * load_spinor<kP>(sites, in[rhs]));
  }
};

}  // namespace invert
