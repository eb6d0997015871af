// Loads and stores of spinors and links, in the encodings of lattice/storage/codec.hpp. Read by nvcc: C++20 only.
#pragma once

#include "dirac/algebra/hermitian.hpp"
#include "dirac/gauge/link_format.hpp"
#include "lattice/executor/kernel.hpp"

namespace invert {

// A clover block is stored as one tensor, so that half precision gives it one scale.
constexpr int kCloverBlockSize = PackedHermitian<double>::kSize;

// Formats::kVariant is the number of reals in a link.
template <class Visit>
void dispatch_link_format(LinkFormat format, Visit&& visit) {
  select_precision(format.precision, [&](auto p) {
    select_constant<kTwoRowLink, kFullLink>(format.reals, [&](auto reals) {
      visit(Formats<decltype(p)::value, decltype(p)::value, decltype(reals)::value>{});
    });
  });
}

template <Precision P, class Sites>
INVERT_INLINE auto load_spinor(const Sites& sites, const SiteDataView& data) {
  return load<P, kSpins, kColours>(sites, data);
}

template <Precision P, class Sites>
INVERT_INLINE auto load_scaled_spinor(const Sites& sites, const SiteDataView& data) {
  return load_scaled<P, kSpins, kColours>(sites, data);
}

// A spinor, or a half spinor completed with zeros. The two cases differ in their loads alone, so a warp that has both
// does not diverge.
template <Precision P, class Sites, class Combine>
INVERT_INLINE auto load_spinor_or_half(const Sites& site, bool is_half, const SiteDataView& data, Combine combine) {
  using Full = SiteEncoding<P, kSpinColours>;
  using Half = SiteEncoding<P, kChiralSize>;
  std::array<typename Full::Word, Full::kWords> words{};
  if (is_half) {
    auto half = Half::read(site, data);
    INVERT_UNROLL
    for (int i = 0; i < Half::kWords; ++i) words[i] = half[i];
  }
  if (!is_half) words = Full::read(site, data);
  if constexpr (Half::kHasEmbeddedScale) {
    if (is_half) words.back() = fixed_point::decode_embedded_scale(words);
  }
  return decode<P, Sites, Number<P, Sites>, kSpins, kColours, false>(words, combine);
}

template <Precision P, int Reals, class Sites>
INVERT_INLINE void prefetch_link(const Sites& sites, const SiteDataView& data) {
  sites.template prefetch<RealOf<P>, get_link_bytes({P, Reals}) / sizeof(RealOf<P>)>(data, {});
}

// The stored rows of a link.
template <Precision P, class R, int Reals, class Sites>
INVERT_INLINE auto load_link(const Sites& sites, const SiteDataView& data) {
  return load_as<P, R, Reals / (2 * kColours), kColours, true>(sites, data);
}

// An entry of such a link, stored or not, without the link's factor.
template <class R, int Rows, class Factor>
INVERT_INLINE Complex<R> get_link_entry(const Scaled<Tensor<R, Rows, kColours>, Factor>& link, int row, int col) {
  if (row < Rows) return link.tensor(row, col);
  if constexpr (IsPacked<R>) {
    return {fixed_point::Int16PairPacking::encode(compute_third_row(link.tensor, col), link.factor)};
  } else {
    return link.factor * compute_third_row(link.tensor, col);
  }
}

template <Precision P, int Reals, class Sites>
INVERT_INLINE void store_link(const Sites& sites, const SiteDataView& data, const Link& u) {
  Tensor<double, Reals / (2 * kColours), kColours> rows;
  INVERT_UNROLL
  for (int i = 0; i < Reals / 2; ++i) rows[i] = u[i];
  store<P, true>(sites, data, cast_values<RealOf<P>>(rows));
}

}  // namespace invert
