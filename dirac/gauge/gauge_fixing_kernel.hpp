// Gauge fixing maximises the sum of Re tr U^g_mu(x) over the fixed directions, for U^g_mu(x) = g(x) U_mu(x) g(x +
// mu)^+. The terms with g(x) are Re tr W(x), where
//
//   W(x) = sum_mu [U^g_mu(x) + U^g_mu(x - mu)^+],        div A(x) = the traceless part of (W - W^+) / 2i
//
// Only g is iterated, so the links gather no rounding errors. It is direction 0 of a GaugeView. In the iteration, a
// right-hand side is a local time slice. Read by nvcc: C++20 only.
#pragma once

#include "dirac/gauge/aligned_link.hpp"
#include "dirac/gauge/gauge_kernels.hpp"
#include "dirac/gauge/su2.hpp"
#include "dirac/gauge/su3_exponential.hpp"

namespace invert {

struct TransformedGaugeView {
  GaugeView gauge;
  GaugeView transformation;
  int direction_count;  // that are fixed

  INVERT_INLINE Coord get_coordinates(int parity, int t, int index_in_slice) const {
    return gauge.geometry.get_site(parity, gauge.geometry.get_index_in_slice(t, index_in_slice)).x;
  }

  // g(x)^+ W(x)
  INVERT_INLINE Link sum_links(const Coord& x) const {
    Link sum = Link::zero();
    INVERT_UNROLL
    for (int mu = 0; mu < kDims; ++mu) {
      if (mu == direction_count) break;
      const Coord forward = shift_coordinate(x, get_forward_face(mu));
      const Coord backward = shift_coordinate(x, get_backward_face(mu));
      sum = sum + load_aligned_link(&gauge(x, mu)) * dagger(load_aligned_link(&transformation(forward, 0)));
      sum = sum + dagger(load_aligned_link(&transformation(backward, 0)) * load_aligned_link(&gauge(backward, mu)));
    }
    return sum;
  }
};

// Rotates g on the sites of one parity, in each SU(2) subgroup in turn.
struct RelaxTransformation {
  static constexpr int get_min_resident_blocks(Precision /*precision*/) { return 3; }

  TransformedGaugeView view;
  int parity;
  double overrelaxation;   // from 1 to 2
  const int* is_finished;  // for each local time slice

  INVERT_INLINE bool should_skip(int t) const { return is_finished[t] != 0; }

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int t) const {
    const Coord x = view.get_coordinates(parity, t, site.index);
    Link g = load_aligned_link(&view.transformation(x, 0));
    Link w = g * view.sum_links(x);
    INVERT_UNROLL
    for (int subgroup = 0; subgroup < kSubgroupCount; ++subgroup) {
      const auto [i, j] = get_subgroup_rows(subgroup);
      const Su2 rotation = compute_rotation(Su2::extract(w, i, j));
      rotation.rotate(g, i, j);
      rotation.rotate(w, i, j);
    }
    store_aligned_link(&view.transformation(x, 0), project_to_su3(g));
  }

 private:
  // part^+ / |part| is the best rotation. The tangent of its angle is multiplied by `overrelaxation` where that angle
  // is small, and by less where it is large, so that no step lowers the trace.
  INVERT_INLINE Su2 compute_rotation(const Su2& part) const {
    const double scalar2 = square(part.a.re);
    const double vector2 = square(part.a.im) + norm2(part.b);
    if (!(scalar2 + vector2 > 0)) return {{1, 0}, {0, 0}};
    const double stretch = (overrelaxation * scalar2 + vector2) / (scalar2 + vector2);
    const double scale = 1 / sqrt(scalar2 + square(stretch) * vector2);
    return {{scale * part.a.re, -scale * stretch * part.a.im}, (-scale * stretch) * part.b};
  }
};

// Sums tr[(div A)^2] and Re tr W over the sites of one parity.
struct MeasureDivergence {
  TransformedGaugeView view;
  int parity;

  template <class F, class Sites>
  INVERT_INLINE std::array<double, 2> operator()(F /*formats*/, const Sites& site, int t) const {
    const Coord x = view.get_coordinates(parity, t, site.index);
    const Link w = load_aligned_link(&view.transformation(x, 0)) * view.sum_links(x);
    return {norm2(project_to_algebra(w)), compute_real_trace(w)};
  }
};

// Replaces U by U^g. The right-hand side is the direction.
struct TransformLinks {
  GaugeView gauge;
  GaugeView transformation;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int mu) const {
    const Coord x = from_lexicographic(site.index, gauge.geometry.get_local_extent());
    gauge(x, mu) =
        transformation(x, 0) * gauge(x, mu) * dagger(transformation(shift_coordinate(x, get_forward_face(mu)), 0));
  }
};

}  // namespace invert
