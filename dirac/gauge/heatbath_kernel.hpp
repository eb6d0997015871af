// One update of the links of one direction and parity under the Wilson action, S = -beta/3 sum Re tr(plaquette).
//
// A link is updated in its three SU(2) subgroups in turn (Cabibbo and Marinari). With W = U * staples, the subgroup's
// part of W is k V for some V in SU(2). The heatbath multiplies U by X V^+, where X is drawn with weight
// exp(2/3 beta k x0); overrelaxation multiplies it by V^+ V^+, which leaves the action as it is.
// Read by nvcc: C++20 only.
#pragma once

#include "dirac/gauge/gauge_kernels.hpp"
#include "dirac/gauge/su2.hpp"

namespace invert {

// x0 in [-1, 1] with density sqrt(1 - x0^2) exp(alpha x0).
INVERT_INLINE double draw_su2_trace(double alpha, RandomStream& random) {
  while (true) {
    const Complex<double> u = random.draw_uniform_pair();
    if (alpha < 2) {  // Creutz, who accepts more often at weak coupling to the staples
      const double x0 = 1 + log1p(u.re * expm1(-2 * alpha)) / alpha;
      if (u.im * u.im < 1 - x0 * x0) return x0;
    } else {  // Kennedy and Pendleton
      const Complex<double> v = random.draw_uniform_pair();
      const double cosine = RandomStream::phase(v.re).re;
      const double delta = -(log(u.re) + cosine * cosine * log(v.im)) / alpha;
      if (u.im * u.im < 1 - delta / 2) return 1 - delta;
    }
  }
}

INVERT_INLINE Su2 draw_su2(double alpha, RandomStream& random) {
  const double x0 = draw_su2_trace(fmax(alpha, 1e-100), random);
  const double radius = sqrt(1 - x0 * x0);
  const Complex<double> u = random.draw_uniform_pair();
  const double cosine = 2 * u.re - 1;
  return {{x0, radius * cosine}, radius * sqrt(1 - cosine * cosine) * RandomStream::phase(u.im)};
}

struct UpdateLinks {
  GaugeView gauge;
  int mu;
  int parity;
  bool overrelax;
  double beta;
  std::uint64_t seed;
  int sweep;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int /*rhs*/) const {
    const Coord x = gauge.geometry.get_site(parity, site.index).x;
    Link staples = Link::zero();
    for (int face = 0; face < kFaces; ++face) {
      if (get_face_dimension(face) != mu) staples = staples + gauge.compute_staple(x, get_forward_face(mu), face);
    }
    RandomStream random = gauge.make_random_stream(seed, RandomUse::kHeatbath, x, mu, sweep);
    Link u = gauge(x, mu);
    Link w = u * staples;
    for (int subgroup = 0; subgroup < kSubgroupCount; ++subgroup) {
      const auto [i, j] = get_subgroup_rows(subgroup);
      const Su2 part = Su2::extract(w, i, j);
      const double k = sqrt(norm2(part.a) + norm2(part.b));
      const Su2 v_dagger = k > 0 ? Su2{(1 / k) * conj(part.a), (-1 / k) * part.b} : Su2{{1, 0}, {0, 0}};
      const Su2 rotation = (overrelax ? v_dagger : draw_su2(2 * beta * k / 3, random)) * v_dagger;
      rotation.rotate(u, i, j);
      rotation.rotate(w, i, j);
    }
    gauge(x, mu) = project_to_su3(u);
  }
};

}  // namespace invert
