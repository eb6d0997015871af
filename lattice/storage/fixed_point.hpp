// The words of half precision. A complex number is one word, with re in its upper half, and a tensor shares one scale.
// Read by nvcc: C++20 only.
#pragma once

#include <array>
#include <cstdint>

#include "lattice/storage/precision.hpp"
#include "lattice/tensor/tensor.hpp"

namespace invert::fixed_point {

// A spinor gives up one bit, so that the dslash can project it before decoding, which halves that work.
template <int Size>
constexpr float kMaxValue = Size == kEmbeddedScaleReals ? 16382 : 32764;
constexpr float kShift = 65536;
constexpr float kUnitBound = 1.001F;    // links are unitary only to 1e-4
constexpr float kMinBound = 1e-25F;     // keeps the scale of a zero tensor in float's normal range
constexpr float kRounder = 12582912.F;  // adding 1.5 * 2^23 leaves the nearest integer in the low bits

// Each executor uses one of these two packings. split() gives 2^16 times the number.

// 2^16 re + im. Decoding takes the whole word for 2^16 re, which saves masking; encoding rounds re to compensate for
// the contribution of im.
struct AdditivePacking {
  static constexpr float kMaxBoundedValue = 32764;

  template <class R>
  static INVERT_INLINE auto encode(const Complex<R>& z, const R& steps_per_unit) {
    constexpr float kRounderUpperBits = 0x4B40;  // the upper half of its bits, which im adds and re subtracts
    R im = z.im * steps_per_unit + R(kRounder);
    R re = (z.re - z.im * R(1 / kShift)) * steps_per_unit + R(kRounder - kRounderUpperBits);
    return cast_bits<std::int32_t>((cast_bits<std::uint32_t>(re) << 16) + cast_bits<std::uint32_t>(im));
  }

  template <class Word>
  static INVERT_INLINE Complex<Word> split(const Word& word) {
    return {word, word << 16};
  }
};

// Two 16-bit integers, which can be multiplied as they are.
struct Int16PairPacking {
  // A row of a link times three entries of a half spinor is at most sqrt(6) 32764 times this, which is below 2^31.
  static constexpr float kMaxBoundedValue = 26700;

  template <class R>
  static INVERT_INLINE auto encode(const Complex<R>& z, const R& steps_per_unit) {
    auto re = cast_bits<std::uint32_t>(z.re * steps_per_unit + R(kRounder));
    auto im = cast_bits<std::uint32_t>(z.im * steps_per_unit + R(kRounder));
    return cast_bits<std::int32_t>(re << 16 | (im & 0xFFFF));
  }

  template <class Word>
  static INVERT_INLINE Complex<Word> split(const Word& word) {
    return {word & ~0xFFFF, word << 16};
  }
};

// The largest magnitude among the reals of a tensor.
template <class R, int Rows, int Cols>
INVERT_INLINE R compute_max_abs(const Tensor<R, Rows, Cols>& tensor) {
  Complex<R> bound{R(kMinBound), R(kMinBound)};
  INVERT_UNROLL
  for (int i = 0; i < Rows * Cols; ++i) bound = {max_abs(bound.re, tensor[i].re), max_abs(bound.im, tensor[i].im)};
  return max_abs(bound.re, bound.im);
}

// The scale of a half spinor is rounded up to its exponent and four more bits. Each of the six words ends in two of
// these twelve, and its im is the nearest integer that does so.
constexpr int kDroppedScaleBits = 19;

template <class Packing, class R, int Rows, int Cols>
INVERT_INLINE auto encode_with_embedded_scale(const Tensor<R, Rows, Cols>& tensor) {
  constexpr int kSize = Rows * Cols;
  auto code =
      (cast_bits<std::int32_t>(compute_max_abs(tensor) * R(1 / kMaxValue<kSize> / kShift)) >> kDroppedScaleBits) + 1;
  R steps_per_unit = R(1 / kShift) / cast_bits<float>(code << kDroppedScaleBits);
  std::array<decltype(code), kSize> words;
  INVERT_UNROLL
  for (int i = 0; i < kSize; ++i) {
    R scale_bits = cast_values<float>((code >> 2 * i) & 3);
    R multiple_of_four = (tensor[i].im * steps_per_unit - scale_bits + R(4 * kRounder)) - R(4 * kRounder);
    words[i] = Packing::template encode<R>({tensor[i].re * steps_per_unit, multiple_of_four + scale_bits}, R(1));
  }
  return words;
}

// The bits of that scale as a float, from the first six words.
template <class Word, std::size_t Size>
INVERT_INLINE Word decode_embedded_scale(const std::array<Word, Size>& words) {
  Word bits = 0;
  INVERT_UNROLL
  for (int i = 0; i < kEmbeddedScaleReals / 2; ++i) bits = bits + ((words[i] & 3) << (kDroppedScaleBits + 2 * i));
  return bits;
}

}  // namespace invert::fixed_point
