// Copies between the matrices of a BlockArray. Read by nvcc: C++20 only.
#pragma once

#include "lattice/dense/block_product.hpp"
#include "lattice/executor/kernel.hpp"

namespace invert {

// to[block] = from[sources[block]] + shift, for contiguous blocks of `pair_count` pairs of entries. A site is a pair.
struct CopyBlocks {
  BlockArray to;
  BlockArray from;
  int pair_count;
  const int* sources = nullptr;  // the identity if null
  float shift = 0;               // of the diagonal

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& item, int /*rhs*/) const {
    const int block = item.index / pair_count;
    const int offset = 2 * (item.index % pair_count);
    ComplexPair pair = from.select(sources != nullptr ? sources[block] : block).load_pair(offset);
    if (shift != 0) {
      if (offset % (to.column_stride + 1) == 0) pair.first.re += shift;
      if ((offset + 1) % (to.column_stride + 1) == 0) pair.second.re += shift;
    }
    to.select(block).store_pair(offset, pair);
  }
};

// Copies blocks to the send buffers: those of sources[starts[f]] ... sources[starts[f + 1] - 1] to that of face f.
struct PackBlocks {
  BlockArray from;
  std::byte* second_from;
  int pair_count;
  const TermSource* sources;
  std::array<int, kFaces + 1> starts;
  HaloViews send_buffers;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& item, int /*rhs*/) const {
    const int block = item.index / pair_count;
    const int offset = 2 * (item.index % pair_count);
    int face = 0;
    while (block >= starts[face + 1]) ++face;
    BlockArray to = from;
    to.data = send_buffers[face].data;
    const BlockArray source = sources[block].select(from, second_from, send_buffers);
    to.select(block - starts[face]).store_pair(offset, source ? source.load_pair(offset) : ComplexPair{});
  }
};

// Begins the elimination of the `width` columns from `first` on of a square `matrix`. Moves their diagonal block to
// `pivot`, and them minus the identity's to `columns`, and leaves those of the identity. A site is a pair of rows.
struct ExtractPivotColumns {
  BlockArray matrix;
  BlockArray columns;
  BlockArray pivot;
  int first;
  int width;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& item, int column) const {
    const int row = 2 * item.index;
    const ComplexPair identity{{row == first + column ? 1.F : 0.F, 0}, {row + 1 == first + column ? 1.F : 0.F, 0}};
    const ComplexPair pair = matrix.select(0, 0, first + column).load_pair<false>(row);
    matrix.select(0, 0, first + column).store_pair(row, identity);
    columns.select(0, 0, column).store_pair(row, {pair.first - identity.first, pair.second - identity.second});
    if (row >= first && row < first + width) pivot.select(0, 0, column).store_pair(row - first, pair);
  }
};

}  // namespace invert
