// Loading and storing tensors in each format. No other code knows how a format encodes its numbers.
//
// A `Sites` handle belongs to an executor: one site of a GPU thread, or a SIMD vector of sites. It defines the memory
// layout of the words of a site, and reads them as scalars or as vectors. Accesses through with_streaming() are evicted
// from the cache first. Stores through a CPU's with_nontemporal_stores() bypass the cache. Read by nvcc: C++20 only.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "comms/coord.hpp"
#include "lattice/storage/fixed_point.hpp"
#include "lattice/storage/precision.hpp"

namespace invert {

// Tensor number `part` of every site. A site has `parts` of them, such as its eight links.
struct SiteDataView {
  std::byte* data;
  int part = 0;
  int parts = 1;
};

// A request for one of `segment_count` equal segments of a tensor.
struct Prefetch {
  int segment = 0;
  int segment_count = 1;
  bool for_writing = false;  // into L1, for an imminent store
};

// The kernel-side view of a field. A default view stands for "no field".
struct FieldView {
  std::byte* data = nullptr;
  std::size_t rhs_bytes = 0;

  INVERT_INLINE explicit operator bool() const { return data != nullptr; }
  INVERT_INLINE SiteDataView operator[](int rhs) const { return {data + rhs * rhs_bytes}; }
  INVERT_INLINE FieldView skip_rhs(int rhs) const { return {(*this)[rhs].data, rhs_bytes}; }
};

using HaloViews = std::array<FieldView, kFaces>;

template <Precision P, class Sites>
using Number = typename Sites::template Number<RealOf<P>>;

// The numbers that the dslash projects and multiplies. In half precision an executor may leave them packed.
template <Precision P, class Sites>
using Operand = std::conditional_t<P == Precision::kHalf, typename Sites::HalfOperand, Number<P, Sites>>;

template <class R>
concept IsPacked = requires(Complex<R> z) { z.word; };

// How a tensor of `Size` complex numbers is stored. It is `Bounded` if it belongs to a link, and then needs no scale.
template <Precision P, int Size, bool Bounded = false>
struct SiteEncoding {
  static constexpr bool kHasScaleWord = !Bounded && has_scale_word(P, 2 * Size);  // its last
  static constexpr bool kHasEmbeddedScale = P == Precision::kHalf && !Bounded && !kHasScaleWord;
  static constexpr int kWords = (P == Precision::kHalf ? Size : 2 * Size) + (kHasScaleWord ? 1 : 0);
  using Word = std::conditional_t<P == Precision::kHalf, std::int32_t, RealOf<P>>;

  template <class Sites>
  static INVERT_INLINE auto read(const Sites& sites, const SiteDataView& data) {
    return sites.template read<Word, kWords>(data);
  }
};

// The scale factor of the split `words` of a tensor in half precision.
template <class Sites, int Size, bool Bounded, class Words>
INVERT_INLINE Number<Precision::kHalf, Sites> get_scale(const Words& words) {
  using namespace fixed_point;
  if constexpr (Bounded) {
    return kUnitBound / Sites::Packing::kMaxBoundedValue / kShift;
  } else if constexpr (SiteEncoding<Precision::kHalf, Size>::kHasEmbeddedScale) {
    return cast_bits<float>(decode_embedded_scale(words));
  } else {
    return cast_bits<float>(words[Size]);
  }
}

// `combine` may turn the tensor into another, each of whose entries is the sum or difference of two.
template <Precision P, class Sites, class R, int Rows, int Cols, bool Bounded, class Words, class Combine>
INVERT_INLINE auto decode(const Words& words, Combine combine) {
  constexpr int kSize = Rows * Cols;
  Tensor<std::conditional_t<IsPacked<R>, R, typename Words::value_type>, Rows, Cols> stored;
  if constexpr (IsPacked<R>) {
    INVERT_UNROLL
    for (int i = 0; i < kSize; ++i) stored[i] = {words[i]};
    return make_scaled(combine(stored), fixed_point::kShift * get_scale<Sites, kSize, Bounded>(words));
  } else if constexpr (P == Precision::kHalf) {
    INVERT_UNROLL
    for (int i = 0; i < kSize; ++i) stored[i] = Sites::Packing::split(words[i]);
    return make_scaled(cast_values<float>(combine(stored)), get_scale<Sites, kSize, Bounded>(words));
  } else {
    INVERT_UNROLL
    for (int i = 0; i < kSize; ++i) stored[i] = {words[2 * i], words[2 * i + 1]};
    return make_scaled(combine(stored), One{});
  }
}

// R is the Number or the Operand of these sites.
template <Precision P, class R, int Rows, int Cols = 1, bool Bounded = false, class Sites,
          class Combine = std::identity>
INVERT_INLINE auto load_as(const Sites& sites, const SiteDataView& data, Combine combine = {}) {
  return decode<P, Sites, R, Rows, Cols, Bounded>(SiteEncoding<P, Rows * Cols, Bounded>::read(sites, data), combine);
}

template <Precision P, int Rows, int Cols = 1, class Sites>
INVERT_INLINE auto load_scaled(const Sites& sites, const SiteDataView& data) {
  return load_as<P, Number<P, Sites>, Rows, Cols>(sites, data);
}

template <Precision P, int Rows, int Cols = 1, class Sites>
INVERT_INLINE auto load(const Sites& sites, const SiteDataView& data) {
  auto stored = load_scaled<P, Rows, Cols>(sites, data);
  return stored.factor * stored.tensor;
}

template <Precision P, bool Bounded = false, class Sites, int Rows, int Cols>
INVERT_INLINE void store(const Sites& sites, const SiteDataView& data,
                         const Tensor<Number<P, Sites>, Rows, Cols>& tensor) {
  using R = Number<P, Sites>;
  constexpr int kSize = Rows * Cols;
  if constexpr (SiteEncoding<P, kSize, Bounded>::kHasEmbeddedScale) {
    sites.template write<std::int32_t>(data, fixed_point::encode_with_embedded_scale<typename Sites::Packing>(tensor));
  } else if constexpr (P == Precision::kHalf) {
    using namespace fixed_point;
    std::array<typename Sites::template Number<std::int32_t>, SiteEncoding<P, kSize, Bounded>::kWords> words;
    const R bound = Bounded ? R(kUnitBound) : compute_max_abs(tensor);
    if constexpr (!Bounded) words[kSize] = cast_bits<std::int32_t>(bound * R(1 / kMaxValue<kSize> / kShift));
    const R steps_per_unit = R(Bounded ? Sites::Packing::kMaxBoundedValue : kMaxValue<kSize>) / bound;
    INVERT_UNROLL
    for (int i = 0; i < kSize; ++i) words[i] = Sites::Packing::encode(tensor[i], steps_per_unit);
    sites.template write<std::int32_t>(data, words);
  } else {
    std::array<R, 2 * std::size_t{kSize}> words;
    INVERT_UNROLL
    for (int i = 0; i < kSize; ++i) {
      words[2 * i] = tensor[i].re;
      words[2 * i + 1] = tensor[i].im;
    }
    sites.template write<RealOf<P>>(data, words);
  }
}

// For a tensor of `Size` complex numbers.
template <Precision P, int Size, class Sites>
INVERT_INLINE void prefetch_tensor(const Sites& sites, const SiteDataView& data, Prefetch request = {}) {
  sites.template prefetch<RealOf<P>, get_site_bytes(P, 2 * Size) / sizeof(RealOf<P>)>(data, request);
}

}  // namespace invert
