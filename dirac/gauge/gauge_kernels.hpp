// The kernel-side view of the gauge field, and the kernels that fill, copy and measure it. Read by nvcc: C++20 only.
#pragma once

#include "dirac/algebra/storage.hpp"
#include "lattice/random.hpp"

namespace invert {

// U_mu(x) in double precision, for the local block and its halo.
struct GaugeView {
  Geometry geometry;
  Link* links;

  INVERT_INLINE Link& operator()(const Coord& x, int mu) const {
    return links[geometry.get_padded_index(x) * kDims + mu];
  }

  // The link that leads from x across `face`.
  INVERT_INLINE Link get_link(const Coord& x, int face) const {
    return get_face_sign(face) > 0 ? (*this)(x, get_face_dimension(face))
                                   : dagger((*this)(shift_coordinate(x, face), get_face_dimension(face)));
  }

  // The product of the three links from x + a by way of x + a + b and x + b back to x.
  INVERT_INLINE Link compute_staple(const Coord& x, int a, int b) const {
    return get_link(shift_coordinate(x, a), b) * dagger(get_link(x, b) * get_link(shift_coordinate(x, b), a));
  }

  // The plaquette that leaves x across face a and then turns to face b.
  INVERT_INLINE Link compute_plaquette(const Coord& x, int a, int b) const {
    return get_link(x, a) * compute_staple(x, a, b);
  }

  INVERT_INLINE RandomStream make_random_stream(std::uint64_t seed, RandomUse use, const Coord& x, int mu,
                                                int step) const {
    return {seed, use, static_cast<std::uint64_t>(geometry.get_global_index(x) * kDims + mu),
            static_cast<std::uint32_t>(step)};
  }
};

// The distance of the local site x from the first or the last global time slice, whichever is nearer.
INVERT_INLINE int count_slices_to_time_boundary(const Geometry& geometry, const Coord& x) {
  const int from_first = geometry.get_origin()[kTime] + x[kTime];
  const int to_last = geometry.get_global_extent()[kTime] - 1 - from_first;
  return from_first < to_last ? from_first : to_last;
}

// Unit links, or links drawn uniformly from SU(3). The right-hand side is the direction.
struct FillGauge {
  GaugeView gauge;
  bool is_random;
  std::uint64_t seed;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int mu) const {
    const Coord x = from_lexicographic(site.index, gauge.geometry.get_local_extent());
    Link u = Link::identity();
    if (is_random) {
      RandomStream stream = gauge.make_random_stream(seed, RandomUse::kRandomLinks, x, mu, 0);
      for (int i = 0; i < 2 * kColours; ++i) u[i] = stream.draw_gaussian();
      u = project_to_su3(u);
    }
    gauge(x, mu) = u;
  }
};

// Copies the links of local time `t` to or from `links`, indexed [site, x fastest][direction].
struct TransferLinks {
  GaugeView gauge;
  int t;
  Link* links;
  bool into_field;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int mu) const {
    Coord x = from_lexicographic(site.index, gauge.geometry.get_local_extent());
    x[kTime] = t;
    Link& in_array = links[std::int64_t{site.index} * kDims + mu];
    (into_field ? gauge(x, mu) : in_array) = into_field ? in_array : gauge(x, mu);
  }
};

// Packs the links of direction `mu` on both faces of `dimension`, or unpacks them into the halo. A face includes the
// halos of the lower dimensions, so exchanging one dimension after another fills the corners.
struct TransferGaugeFaces {
  GaugeView gauge;
  int dimension;
  int mu;
  HaloViews send_buffers;
  HaloViews halos;

  INVERT_INLINE Coord get_face_extent() const {
    Coord extent = gauge.geometry.get_local_extent();
    for (int nu = 0; nu < dimension; ++nu) extent[nu] += 2 * gauge.geometry.get_halo_depth(nu);
    extent[dimension] = 1;
    return extent;
  }
  INVERT_INLINE int get_face_site_count() const { return static_cast<int>(compute_volume(get_face_extent())); }

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int /*rhs*/) const {
    const bool is_forward = site.index < get_face_site_count();
    const int face = is_forward ? get_forward_face(dimension) : get_backward_face(dimension);
    const int index = site.index % get_face_site_count();
    Coord x = from_lexicographic(index, get_face_extent());
    for (int nu = 0; nu < dimension; ++nu) x[nu] -= gauge.geometry.get_halo_depth(nu);
    x[dimension] = is_forward ? gauge.geometry.get_local_extent()[dimension] - 1 : 0;
    if (send_buffers[face]) {
      reinterpret_cast<Link*>(send_buffers[face].data)[index] = gauge(x, mu);
    } else {
      gauge(shift_coordinate(x, face), mu) = reinterpret_cast<const Link*>(halos[face].data)[index];
    }
  }
};

// Sums Re tr of the plaquettes, Re tr of the links, and the links that two rows would not restore to rounding.
struct MeasureGauge {
  static constexpr double kReconstructionTolerance = 1e-14;

  GaugeView gauge;

  template <class F, class Sites>
  INVERT_INLINE std::array<double, 3> operator()(F /*formats*/, const Sites& site, int /*rhs*/) const {
    const Coord x = from_lexicographic(site.index, gauge.geometry.get_local_extent());
    std::array<double, 3> sums{};
    for (int mu = 0; mu < kDims; ++mu) {
      for (int nu = 0; nu < mu; ++nu)
        sums[0] += compute_real_trace(gauge.compute_plaquette(x, get_forward_face(mu), get_forward_face(nu)));
      const Link& u = gauge(x, mu);
      sums[1] += compute_real_trace(u);
      // The dslash stores U^+ too, whose rows are not those that a file of two-row links has rebuilt.
      if (fmax(compute_reconstruction_error(u), compute_reconstruction_error(dagger(u))) >
          kReconstructionTolerance * kReconstructionTolerance)
        sums[2] += 1;
    }
    return sums;
  }

 private:
  static INVERT_INLINE double compute_reconstruction_error(const Link& u) {
    double error = 0;
    for (int col = 0; col < kColours; ++col) error += norm2(u(2, col) - compute_third_row(u, col));
    return error;
  }
};

// Gives each site of one parity its eight links in the format of the dslash. The right-hand side is the face.
struct StoreDslashLinks {
  GaugeView gauge;
  int parity;
  LinkFormat format;
  std::byte* links;
  std::array<Complex<double>, kFaces> phases;  // by which the links are multiplied
  bool is_open;                                // links from and to the first and the last time slice become zero

  template <class Visit>
  void dispatch_formats(Visit&& visit) const {
    dispatch_link_format(format, visit);
  }

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int face) const {
    const Coord x = gauge.geometry.get_site(parity, site.index).x;
    const bool vanishes = is_open && (count_slices_to_time_boundary(gauge.geometry, x) == 0 ||
                                      count_slices_to_time_boundary(gauge.geometry, shift_coordinate(x, face)) == 0);
    Link u = vanishes ? Link::zero() : gauge.get_link(x, face);
    for (int i = 0; i < Link::kSize; ++i) u[i] = phases[face] * u[i];
    store_link<F::kPrecision, F::kVariant>(site, {links, face, kFaces}, u);
  }
};

}  // namespace invert
