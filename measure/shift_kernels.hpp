// The covariant shift of one right-hand side across `face`: out(x) = U_face(x) in(x + face). `in` and `out` are indexed
// by the local time (get_rhs_slices). A halo is an array of spinors. Read by nvcc: C++20 only.
#pragma once

#include "measure/field_kernels.hpp"

namespace invert {

// Sends the sites that the neighbour across the opposite face reads.
struct PackShiftedFace {
  Geometry geometry;
  int face;
  FieldView in;
  HaloViews send_buffers;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int /*rhs*/) const {
    const Coord& extent = geometry.get_local_extent();
    const int mu = get_face_dimension(face);
    Coord face_extent = extent;
    face_extent[mu] = 1;
    Coord x = from_lexicographic(site.index, face_extent);
    x[mu] = get_face_sign(face) > 0 ? 0 : extent[mu] - 1;
    const Sites slice_site{static_cast<int>(to_lexicographic({x[0], x[1], x[2], 0}, extent))};
    reinterpret_cast<Spinor<double>*>(send_buffers[get_opposite_face(face)].data)[site.index] =
        load_spinor<F::kPrecision>(slice_site, in[x[kTime]]);
  }
};

// For all local sites, with x fastest.
struct ShiftSpinors {
  GaugeView gauge;
  int face;
  double edge_factor;  // of a step out of this rank's block
  FieldView out;
  FieldView in;
  HaloViews halos;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int /*rhs*/) const {
    const Geometry& geometry = gauge.geometry;
    const Coord& extent = geometry.get_local_extent();
    const int mu = get_face_dimension(face);
    const Coord x = from_lexicographic(site.index, extent);
    Spinor<double> psi;
    if (geometry.reads_halo(x, face)) {
      psi = reinterpret_cast<const Spinor<double>*>(halos[face].data)[geometry.get_face_index(x, mu)];
    } else {
      Coord y = shift_coordinate(x, face);
      y[mu] = (y[mu] + extent[mu]) % extent[mu];
      psi = load_spinor<F::kPrecision>(Sites{static_cast<int>(to_lexicographic({y[0], y[1], y[2], 0}, extent))},
                                       in[y[kTime]]);
    }
    const Link u = (geometry.crosses(x, face) ? edge_factor : 1.0) * gauge.get_link(x, face);
    auto product = Spinor<double>::zero();
    INVERT_UNROLL
    for (int i = 0; i < kSpinColours; ++i) {
      INVERT_UNROLL
      for (int c = 0; c < kColours; ++c) product[i] = add_product(product[i], u(i % kColours, c), psi(i / kColours, c));
    }
    store<F::kPrecision>(Sites{site.index % geometry.get_slice_volume()}, out[x[kTime]], product);
  }
};

}  // namespace invert
