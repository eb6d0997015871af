// The entries of consecutive columns of a BlockArray as one number: four columns in a SIMD vector on a CPU, and one on
// a GPU. Read by nvcc: C++20 only.
#pragma once

#include <array>

#include "lattice/dense/block_array.hpp"

#if !defined(__CUDACC__)
#include "lattice/executor/simd.hpp"
#endif

namespace invert {

constexpr int get_column_lane_count(bool is_gpu) { return is_gpu ? 1 : 4; }

#if defined(__CUDACC__)

using ColumnLanes = float;

template <bool IsHalf>
INVERT_INLINE std::array<Complex<ColumnLanes>, 2> load_column_lanes(const BlockArray& array, std::int64_t offset) {
  const ComplexPair pair = array.load_pair<IsHalf>(offset);
  return {pair.first, pair.second};
}

INVERT_INLINE void store_column_lanes(const BlockArray& array, std::int64_t offset, const Complex<ColumnLanes>& first,
                                      const Complex<ColumnLanes>& second) {
  *reinterpret_cast<ComplexPair*>(array.data + offset * sizeof(Complex<float>)) = {first, second};
}

#else

using ColumnLanes = Simd<float, get_column_lane_count(false)>;
using PairVector = HalfPair::Floats;  // a ComplexPair

template <bool IsHalf>
INVERT_INLINE PairVector load_pair_vector(const BlockArray& array, std::int64_t offset) {
  if constexpr (IsHalf) {
    return reinterpret_cast<const HalfPair*>(array.data + offset * (sizeof(HalfPair) / 2))->decode_vector();
  } else {
    PairVector vector;
    memcpy(&vector, array.data + offset * sizeof(Complex<float>), sizeof vector);
    return vector;
  }
}

template <bool IsHalf>
INVERT_INLINE void store_pair_vector(const BlockArray& array, std::int64_t offset, PairVector vector) {
  if constexpr (IsHalf) {
    *reinterpret_cast<HalfPair*>(array.data + offset * (sizeof(HalfPair) / 2)) = HalfPair::encode_vector(vector);
  } else {
    memcpy(array.data + offset * sizeof(Complex<float>), &vector, sizeof vector);
  }
}

INVERT_INLINE std::array<PairVector, 4> transpose(PairVector a, PairVector b, PairVector c, PairVector d) {
  const PairVector ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  const PairVector ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  const PairVector cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
  const PairVector cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  return {__builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5), __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7),
          __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5), __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7)};
}

// The entries `offset` and `offset` + 1.
template <bool IsHalf>
INVERT_INLINE std::array<Complex<ColumnLanes>, 2> load_column_lanes(const BlockArray& array, std::int64_t offset) {
  const auto load = [&](std::int64_t column) INVERT_INLINE_LAMBDA {
    return load_pair_vector<IsHalf>(array, offset + column * array.column_stride);
  };
  auto lanes = transpose(load(0), load(1), load(2), load(3));
  return {{{ColumnLanes(lanes[0]), ColumnLanes(lanes[1])}, {ColumnLanes(lanes[2]), ColumnLanes(lanes[3])}}};
}

// In single precision.
INVERT_INLINE void store_column_lanes(const BlockArray& array, std::int64_t offset, const Complex<ColumnLanes>& first,
                                      const Complex<ColumnLanes>& second) {
  auto pairs = transpose(first.re.lanes, first.im.lanes, second.re.lanes, second.im.lanes);
  INVERT_UNROLL
  for (std::int64_t column = 0; column < 4; ++column)
    store_pair_vector<false>(array, offset + column * array.column_stride, pairs[column]);
}

#endif

}  // namespace invert
