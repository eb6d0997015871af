// Arrays of small complex matrices in column-major order, with entries in single or IEEE half precision. The layout is
// the same on every executor. Entries are accessed in pairs, so every stride and row count must be even.
// Read by nvcc: C++20 only.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__CUDACC__)
#include <cuda_fp16.h>
#elif defined(__F16C__)
#include <immintrin.h>
#endif

#include "lattice/tensor/complex.hpp"

namespace invert {

struct alignas(16) ComplexPair {
  Complex<float> first;
  Complex<float> second;
};

// A ComplexPair in half precision.
struct alignas(8) HalfPair {
#if defined(__CUDACC__)
  __half2 first;
  __half2 second;

  static INVERT_INLINE HalfPair encode(const ComplexPair& pair) {
    return {__floats2half2_rn(pair.first.re, pair.first.im), __floats2half2_rn(pair.second.re, pair.second.im)};
  }
  INVERT_INLINE ComplexPair decode() const {
    return {{__low2float(first), __high2float(first)}, {__low2float(second), __high2float(second)}};
  }
#else
  using Halves [[gnu::vector_size(8)]] = _Float16;
  using Floats [[gnu::vector_size(16)]] = float;
  Halves values;

  static INVERT_INLINE HalfPair encode_vector(Floats floats) {
#if defined(__F16C__)
    return {reinterpret_cast<Halves>(_mm_cvtsi128_si64(_mm_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT)))};
#else
    return {__builtin_convertvector(floats, Halves)};
#endif
  }
  INVERT_INLINE Floats decode_vector() const {
#if defined(__F16C__)
    return _mm_cvtph_ps(_mm_cvtsi64_si128(reinterpret_cast<long long>(values)));
#else
    return __builtin_convertvector(values, Floats);
#endif
  }

  static INVERT_INLINE HalfPair encode(const ComplexPair& pair) {
    return encode_vector(Floats{pair.first.re, pair.first.im, pair.second.re, pair.second.im});
  }
  INVERT_INLINE ComplexPair decode() const {
    const Floats floats = decode_vector();
    return {{floats[0], floats[1]}, {floats[2], floats[3]}};
  }
#endif
};

// Entry (row, column) of matrix (block, part, term) is at the sum of each index times its stride. Strides and offsets
// count complex numbers. A default array stands for "no array".
struct BlockArray {
  std::byte* data = nullptr;
  bool is_half = false;
  int column_stride = 0;
  std::int64_t block_stride = 0;
  std::int64_t part_stride = 0;
  std::int64_t term_stride = 0;

  INVERT_INLINE explicit operator bool() const { return data != nullptr; }
  INVERT_INLINE int get_entry_bytes() const { return is_half ? sizeof(HalfPair) / 2 : sizeof(ComplexPair) / 2; }

  // The same strides, from entry `offset` on.
  INVERT_INLINE BlockArray skip(std::int64_t offset) const {
    BlockArray rest = *this;
    rest.data += offset * get_entry_bytes();
    return rest;
  }
  // The same strides, from that matrix and column on.
  INVERT_INLINE BlockArray select(int block, int part = 0, int column = 0) const {
    return skip(block * block_stride + part * part_stride + std::int64_t{column} * column_stride);
  }
  INVERT_INLINE BlockArray with_part_stride(std::int64_t stride) const {
    return {data, is_half, column_stride, block_stride, stride, term_stride};
  }

  // The entries `offset` and `offset` + 1.
  template <bool IsHalf>
  INVERT_INLINE ComplexPair load_pair(std::int64_t offset) const {
    if constexpr (IsHalf) {
      const HalfPair pair = reinterpret_cast<const HalfPair*>(data)[offset >> 1];
      return pair.decode();
    } else {
      return reinterpret_cast<const ComplexPair*>(data)[offset >> 1];
    }
  }
  INVERT_INLINE ComplexPair load_pair(std::int64_t offset) const {
    return is_half ? load_pair<true>(offset) : load_pair<false>(offset);
  }
  INVERT_INLINE void store_pair(std::int64_t offset, const ComplexPair& pair) const {
    if (is_half) {
      reinterpret_cast<HalfPair*>(data)[offset >> 1] = HalfPair::encode(pair);
    } else {
      reinterpret_cast<ComplexPair*>(data)[offset >> 1] = pair;
    }
  }
};

}  // namespace invert
