// Projected spinors, and the packing of those that a neighbouring rank's dslash reads. Read by nvcc: C++20 only.
#pragma once

#include "dirac/algebra/storage.hpp"

namespace invert {

template <Precision P, class Sites, class R = Number<P, Sites>>
using StoredHalfSpinor = Scaled<HalfSpinor<R>, std::conditional_t<P == Precision::kHalf, Number<P, Sites>, One>>;

template <int Face>
struct Projection {
  template <class R>
  INVERT_INLINE HalfSpinor<R> operator()(const Spinor<R>& psi) const {
    return project<Face>(psi);
  }
};

template <Precision P, class R, int Face, class Sites>
INVERT_INLINE auto load_projected(const Sites& sites, const SiteDataView& spinors) {
  return load_as<P, R, kSpins, kColours, false>(sites, spinors, Projection<Face>{});
}

// Stores P psi for the sites on all partitioned faces, with the projector of the rank that will read it.
struct PackHalos {
  static constexpr bool kSimd = true;
  static constexpr bool kRunsControlTask = true;

  Precision precision;
  GatherTable sources;
  std::array<int, kFaces + 1> starts;
  FieldView in;
  PerRhs<const int> active;
  HaloViews send_buffers;

  std::size_t get_halo_site_bytes() const { return get_site_bytes(precision, 2 * kChiralSize); }

  template <class Visit>
  void dispatch_formats(Visit&& visit) const {
    dispatch_precision(precision, visit);
  }

  INVERT_INLINE bool should_skip(int rhs) const { return is_inactive(active, rhs); }

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& sites, int rhs) const {
    pack<F::kPrecision, 0>(sites, rhs);
  }

 private:
  template <Precision P, int Face, class Sites>
  INVERT_INLINE void pack(const Sites& sites, int rhs) const {
    if (sites.index < starts[Face + 1]) {
      StoredHalfSpinor<P, Sites> half;
      sites.gather(sources, half, [&](const Sites& from, bool /*crosses*/, auto consume) INVERT_INLINE_LAMBDA {
        consume(load_projected<P, Number<P, Sites>, get_opposite_face(Face)>(from, in[rhs]));
      });
      store<P>(Sites{sites.index - starts[Face]}, send_buffers[Face][rhs], half.factor * half.tensor);
    } else if constexpr (Face + 1 < kFaces) {
      pack<P, Face + 1>(sites, rhs);
    }
  }
};

}  // namespace invert
