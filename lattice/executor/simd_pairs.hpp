// Complex numbers that stay in the words of half precision, as pairs of 16-bit integers. One instruction takes two of
// their products and adds them, and nothing has to be decoded first. storage/fixed_point.hpp rules out overflow.
#pragma once

#include "lattice/executor/simd.hpp"

namespace invert {

template <int Lanes>
using SimdWords = Simd<std::int32_t, Lanes>;

// To and from the type that x86's intrinsics work on.
template <int Lanes>
INVERT_INLINE auto to_intrinsic(SimdWords<Lanes> x) {
  return cast_bits<long long>(x).lanes;
}

template <class Intrinsic>
INVERT_INLINE auto from_intrinsic(Intrinsic x) {
  return cast_bits<std::int32_t>(Simd<long long, sizeof x / sizeof(long long)>(x));
}

// sum + a.re b.re + a.im b.im, in each word. Compilers do not find these instructions by themselves.
template <int Lanes>
INVERT_INLINE SimdWords<Lanes> add_dot(SimdWords<Lanes> sum, SimdWords<Lanes> a, SimdWords<Lanes> b) {
#if defined(__x86_64__)
  if constexpr (Lanes == 4) return sum + from_intrinsic(_mm_madd_epi16(to_intrinsic(a), to_intrinsic(b)));
  if constexpr (Lanes == 8) return sum + from_intrinsic(_mm256_madd_epi16(to_intrinsic(a), to_intrinsic(b)));
#if defined(__AVX512VNNI__)
  if constexpr (Lanes == 16)
    return from_intrinsic(_mm512_dpwssd_epi32(to_intrinsic(sum), to_intrinsic(a), to_intrinsic(b)));
#else
  if constexpr (Lanes == 16) return sum + from_intrinsic(_mm512_madd_epi16(to_intrinsic(a), to_intrinsic(b)));
#endif
#else
  return sum + (a >> 16) * (b >> 16) + (a << 16 >> 16) * (b << 16 >> 16);
#endif
}

// The tag of such a complex number, which has no corresponding real type.
template <int Lanes>
struct Paired {};

template <int Lanes>
struct Complex<Paired<Lanes>> {
  using Product = Complex<SimdWords<Lanes>>;

  SimdWords<Lanes> word;

  friend INVERT_INLINE Complex operator-(Complex a) { return from_halves(-a.get_halves()); }
  friend INVERT_INLINE Product operator*(Complex a, Complex b) { return add_product(Product{0, 0}, a, b); }
  friend INVERT_INLINE Product add_product(const Product& sum, Complex a, Complex b) {
    return {add_dot(sum.re, a.word, b.conjugate().word), add_dot(sum.im, a.word, b.swap_halves().word)};
  }
  friend INVERT_INLINE Complex add_rotated(Complex a, int power, Complex b) {
    const Halves term = (power % 2 == 0 ? b : b.conjugate().swap_halves()).get_halves();
    return from_halves(power % 4 < 2 ? a.get_halves() + term : a.get_halves() - term);
  }

 private:
  using Halves = Simd<std::int16_t, 2 * Lanes>;

  static INVERT_INLINE Complex from_halves(Halves halves) { return {cast_bits<std::int32_t>(halves)}; }
  INVERT_INLINE Halves get_halves() const { return cast_bits<std::int16_t>(word); }

  INVERT_INLINE Complex conjugate() const {
#if defined(__x86_64__)
    constexpr int kPlusMinus = 0x0001'FFFF;
    if constexpr (Lanes == 8)
      return {from_intrinsic(_mm256_sign_epi16(to_intrinsic(word), _mm256_set1_epi32(kPlusMinus)))};
#endif
    const Halves im_mask = Complex{0xFFFF}.get_halves();
    return from_halves((get_halves() ^ im_mask) - im_mask);  // -im = ~im + 1
  }

  // A rotation of each word, for which AVX2 has no instruction.
  INVERT_INLINE Complex swap_halves() const {
#if defined(__x86_64__)
    if constexpr (Lanes == 8) {
      const __m128i bytes = _mm_setr_epi8(2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9, 14, 15, 12, 13);
      return {from_intrinsic(_mm256_shuffle_epi8(to_intrinsic(word), _mm256_set_m128i(bytes, bytes)))};
    }
#endif
    const auto bits = cast_bits<std::uint32_t>(word);
    return {cast_bits<std::int32_t>(bits << 16 | bits >> 16)};
  }
};

template <int Lanes>
INVERT_INLINE Complex<Simd<float, Lanes>> to_floating_point(const Complex<SimdWords<Lanes>>& product) {
  return {cast_values<float>(product.re), cast_values<float>(product.im)};
}

template <int Lanes, class Combine>
INVERT_INLINE void combine_vectors(Complex<Paired<Lanes>>& a, const Complex<Paired<Lanes>>& b, Combine combine) {
  a.word = combine(a.word, b.word);
}

}  // namespace invert
