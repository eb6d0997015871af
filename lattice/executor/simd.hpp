// A SIMD vector as a number, on the vector extensions of GCC and Clang. No CUDA source may include this.
#pragma once

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <cstdint>

#include "lattice/tensor/tensor.hpp"

namespace invert {

template <class T, int Lanes>
struct NativeVector {
  using Type [[gnu::vector_size(Lanes * sizeof(T))]] = T;
};

template <class T, int Lanes>
struct Simd {
  using Lane = T;
  using Native = typename NativeVector<T, Lanes>::Type;
  Native lanes;

  Simd() = default;
  INVERT_INLINE Simd(T value) : lanes(value - Native{}) {}
  INVERT_INLINE explicit Simd(Native native) : lanes(native) {}

  friend INVERT_INLINE Simd operator+(Simd a, Simd b) { return Simd(a.lanes + b.lanes); }
  friend INVERT_INLINE Simd operator-(Simd a, Simd b) { return Simd(a.lanes - b.lanes); }
  friend INVERT_INLINE Simd operator*(Simd a, Simd b) { return Simd(a.lanes * b.lanes); }
  friend INVERT_INLINE Simd operator/(Simd a, Simd b) { return Simd(a.lanes / b.lanes); }
  friend INVERT_INLINE Simd operator-(Simd a) { return Simd(-a.lanes); }
  friend INVERT_INLINE Simd operator<<(Simd a, int bits) { return Simd(a.lanes << bits); }
  friend INVERT_INLINE Simd operator>>(Simd a, int bits) { return Simd(a.lanes >> bits); }
  friend INVERT_INLINE Simd operator&(Simd a, Simd b) { return Simd(a.lanes & b.lanes); }
  friend INVERT_INLINE Simd operator|(Simd a, Simd b) { return Simd(a.lanes | b.lanes); }
  friend INVERT_INLINE Simd operator^(Simd a, Simd b) { return Simd(a.lanes ^ b.lanes); }
};

template <class To, class T, int Lanes>
INVERT_INLINE Simd<To, Lanes> cast_values(Simd<T, Lanes> x) {
  return Simd<To, Lanes>(__builtin_convertvector(x.lanes, typename Simd<To, Lanes>::Native));
}

template <class To, class T, int Lanes>
INVERT_INLINE auto cast_bits(Simd<T, Lanes> x) {
  using Result = Simd<To, Lanes * sizeof(T) / sizeof(To)>;
  return Result(reinterpret_cast<typename Result::Native>(x.lanes));
}

// Floats that are not negative are ordered as their bits are.
template <int Lanes>
INVERT_INLINE Simd<float, Lanes> max_abs(Simd<float, Lanes> bound, Simd<float, Lanes> x) {
  const auto a = cast_bits<std::int32_t>(bound).lanes;
  const auto b = cast_bits<std::int32_t>(x).lanes & INT32_MAX;
  return cast_bits<float>(Simd<std::int32_t, Lanes>(a > b ? a : b));
}

template <class T, int Lanes>
INVERT_INLINE T sum_lanes(Simd<T, Lanes> x) {
  T sum = 0;
  for (int lane = 0; lane < Lanes; ++lane) sum += x.lanes[lane];
  return sum;
}

INVERT_INLINE double sum_lanes(double x) { return x; }

// Stores a vector without first reading its line into the cache, where the processor can. Other threads see it only
// after fence_nontemporal_stores().
template <int Lanes>
INVERT_INLINE void store_nontemporal(std::byte* to, Simd<float, Lanes> x) {
#if defined(__x86_64__)
  if constexpr (Lanes == 4) _mm_stream_ps(reinterpret_cast<float*>(to), x.lanes);
  if constexpr (Lanes == 8) _mm256_stream_ps(reinterpret_cast<float*>(to), x.lanes);
  if constexpr (Lanes == 16) _mm512_stream_ps(reinterpret_cast<float*>(to), x.lanes);
#else
  memcpy(to, &x, sizeof x);
#endif
}

INVERT_INLINE void fence_nontemporal_stores() {
#if defined(__x86_64__)
  _mm_sfence();
#endif
}

// Rearranges vectors by 32-bit words: word i comes from word source[i]. A negative entry marks a word not supplied.
// Clang has no generic form of this and compiles the loop to dozens of instructions, so x86 uses intrinsics.
template <int Words>
struct Shuffle {
  Simd<std::int32_t, Words> source;

  template <class T, int Lanes>
  INVERT_INLINE Simd<T, Lanes> operator()(Simd<T, Lanes> x) const {
    const auto words = cast_bits<float>(x).lanes;
#if defined(__clang__)
    auto shuffled = words;
    INVERT_UNROLL
    for (int i = 0; i < Words; ++i) shuffled[i] = words[source.lanes[i] & (Words - 1)];
#if defined(__x86_64__)
    if constexpr (Words == 8) shuffled = _mm256_permutevar8x32_ps(words, cast_bits<long long>(source).lanes);
    if constexpr (Words == 16) shuffled = _mm512_permutexvar_ps(cast_bits<long long>(source).lanes, words);
#endif
#else
    const auto shuffled = __builtin_shuffle(words, source.lanes);
#endif
    return cast_bits<T>(Simd<float, Words>(shuffled));
  }

  // The shuffled x, with `rest` in the words that it does not supply.
  template <class T, int Lanes>
  INVERT_INLINE Simd<T, Lanes> blend(Simd<T, Lanes> rest, Simd<T, Lanes> x) const {
    return cast_bits<T>(
        Simd<float, Words>(source.lanes < 0 ? cast_bits<float>(rest).lanes : cast_bits<float>((*this)(x)).lanes));
  }
};

// a = combine(a, b) for each of the vectors that a and b consist of.
template <class R, class Combine>
INVERT_INLINE void combine_vectors(Complex<R>& a, const Complex<R>& b, Combine combine) {
  a = {combine(a.re, b.re), combine(a.im, b.im)};
}

template <class T, class Factor, class Combine>
INVERT_INLINE void combine_vectors(Scaled<T, Factor>& a, const Scaled<T, Factor>& b, Combine combine) {
  INVERT_UNROLL
  for (int i = 0; i < T::kSize; ++i) combine_vectors(a.tensor[i], b.tensor[i], combine);
  if constexpr (!std::is_same_v<Factor, One>) a.factor = combine(a.factor, b.factor);
}

}  // namespace invert
