// One level of link smearing: each link is combined with a sum of staples. Read by nvcc: C++20 only.
#pragma once

#include "dirac/gauge/aligned_link.hpp"
#include "dirac/gauge/gauge_kernels.hpp"
#include "dirac/gauge/su3_exponential.hpp"
#include "dirac/gauge/su3_projection.hpp"

namespace invert {

// For a link U and its sum of staples S.
enum class LinkUpdate {
  kExponential,  // exp(project_to_algebra(staple_weight S U^+)) U
  kProjection,   // find_nearest_su3(link_weight U + staple_weight S)
};

// The three pairings of the four directions: pairing p joins mu with mu ^ (p + 1).
constexpr int kPairingCount = 3;
constexpr int get_paired_direction(int mu, int pairing) { return mu ^ (pairing + 1); }

// The fields that supply the staples of one pairing, in the layout of a GaugeView. Null if it has no staples.
struct StapleLinks {
  const Link* side = nullptr;    // the two links that are perpendicular to the smeared one
  const Link* middle = nullptr;  // the parallel link
};

using StapleSources = std::array<StapleLinks, kPairingCount>;

// The right-hand side is the direction. `out` may be `in`, but none of `sources`.
template <LinkUpdate Update>
struct SmearLinks {
  static constexpr int get_min_resident_blocks(Precision /*precision*/) { return 3; }

  GaugeView in;
  Link* out;
  StapleSources sources;
  int direction_count;  // further directions are copied, and give no staples
  double link_weight;
  double staple_weight;
  bool reunitarises;  // keeps the rounding errors of successive exponentials from accumulating

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int mu) const {
    const Coord x = from_lexicographic(site.index, in.geometry.get_local_extent());
    const std::int64_t index = kDims * in.geometry.get_padded_index(x);
    Link result;
    if (mu < direction_count) {
      const Link staples = staple_weight * sum_staples(x, index, mu);
      result = update_link(load_aligned_link(in.links + index + mu), staples);
    } else {
      result = load_aligned_link(in.links + index + mu);
    }
    store_aligned_link(out + index + mu, result);
  }

 private:
  // The index of the first link of x + step mu. A subscript `mu` would move x out of a GPU's registers.
  INVERT_INLINE std::int64_t get_shifted_index(Coord x, int mu, int step) const {
    INVERT_UNROLL
    for (int nu = 0; nu < kDims; ++nu) x[nu] += nu == mu ? step : 0;
    return kDims * in.geometry.get_padded_index(x);
  }

  // The paths of three links from x to x + mu. `index` is that of the first link of x.
  INVERT_INLINE Link sum_staples(const Coord& x, std::int64_t index, int mu) const {
    const std::int64_t mu_offset = get_shifted_index(x, mu, 1) - index;
    Link sum = Link::zero();
    for (int pairing = 0; pairing < kPairingCount; ++pairing) {
      const int nu = get_paired_direction(mu, pairing);
      const Link* const side = sources[pairing].side;
      const Link* const middle = sources[pairing].middle;
      if (side == nullptr || nu >= direction_count) continue;
      const std::int64_t forward = get_shifted_index(x, nu, 1);
      const std::int64_t backward = get_shifted_index(x, nu, -1);
      const Link upper = load_aligned_link(side + index + nu) * load_aligned_link(middle + forward + mu);
      sum = sum + upper * dagger(load_aligned_link(side + index + mu_offset + nu));
      const Link lower = dagger(load_aligned_link(side + backward + nu)) * load_aligned_link(middle + backward + mu);
      sum = sum + lower * load_aligned_link(side + backward + mu_offset + nu);
    }
    return sum;
  }

  INVERT_INLINE Link update_link(const Link& u, const Link& staples) const {
    if (norm2(u) == 0) return u;  // a link across an open boundary
    if constexpr (Update == LinkUpdate::kProjection) {
      return find_nearest_su3(link_weight * u + staples, u);
    } else {
      const Link smeared = compute_exponential(project_to_algebra(staples * dagger(u))) * u;
      return reunitarises ? project_to_su3(smeared) : smeared;
    }
  }
};

}  // namespace invert
