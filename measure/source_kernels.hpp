// Point, wall and Z2 sources on one time slice (slice_kernels.hpp). Read by nvcc: C++20 only.
#pragma once

#include "dirac/algebra/storage.hpp"
#include "lattice/random.hpp"

namespace invert {

// Sets right-hand side `rhs` of `slice` to the amplitude of each site times unit spinor number `rhs`.
struct SetSliceSource {
  enum Shape { kPoint, kWall, kZ2 };

  Geometry geometry;
  FieldView slice;
  Shape shape;
  Coord position;  // global; only a point has one in space
  std::uint64_t key;
  int hit;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int rhs) const {
    Coord x = geometry.to_global(from_lexicographic(site.index, geometry.get_local_extent()));
    x[kTime] = position[kTime];
    auto psi = Spinor<double>::zero();
    psi[rhs].re = compute_amplitude(to_lexicographic(x, geometry.get_global_extent()));
    store<F::kPrecision>(site, slice[rhs], psi);
  }

 private:
  INVERT_INLINE double compute_amplitude(std::int64_t site) const {
    if (shape == kZ2) return RandomStream(key, RandomUse::kZ2Source, site, hit).draw_uniform_pair().re < 0.5 ? 1 : -1;
    return shape == kWall || site == to_lexicographic(position, geometry.get_global_extent()) ? 1 : 0;
  }
};

}  // namespace invert
