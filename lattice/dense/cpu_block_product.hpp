// BlockProduct on a CPU. A tile of op(a), two SIMD vectors high, is converted to single precision in the L1 cache, and
// multiplied by three columns of b at a time. That keeps twelve sums in registers.
#pragma once

#include "lattice/dense/block_product.hpp"
#include "lattice/dense/column_lanes.hpp"
#include "lattice/executor/cpu_sites.hpp"

namespace invert {

template <int VectorBytes>
class CpuBlockProduct {
 public:
  INVERT_INLINE explicit CpuBlockProduct(const BlockProduct& product) : product_(product) {}

  INVERT_INLINE void run(int block, int part) {
    for (int column = 0; column < product_.columns; column += kPanelColumns) {
      for (int row = 0; row < product_.rows; row += kPanelRows) {
        run_panel(block, part, row, std::min(kPanelRows, product_.rows - row), column,
                  std::min(kPanelColumns, product_.columns - column));
      }
    }
  }

 private:
  static constexpr int kLanes = VectorBytes / sizeof(float);
  static constexpr int kTileRows = kLanes;  // two vectors of complex numbers
  static constexpr int kTileColumns = 3;
  static constexpr int kPanelRows = 64;
  static constexpr int kPanelColumns = 48;
  static constexpr int kPanelDepth = 64;
  using Vector = Simd<float, kLanes>;
  using TileColumn = std::array<Vector, 2>;

  INVERT_INLINE void run_panel(int block, int part, int first_row, int row_count, int first_column, int column_count) {
    const int tile_count = (row_count + kTileRows - 1) / kTileRows;
    for (int i = 0; i < tile_count * column_count; ++i) sums_[i] = {Vector(0.F), Vector(0.F)};
    for (int term = 0; term < product_.term_count; ++term) {
      const BlockArray b = product_.select_b(block, part, term);
      if (!b) continue;
      const BlockArray a = product_.select_a(block, part, term);
      for (int first_k = 0; first_k < product_.depth; first_k += kPanelDepth) {
        const int depth = std::min(kPanelDepth, product_.depth - first_k);
        const BlockArray panel = convert_b(b.select(0, 0, first_column).skip(first_k), depth, column_count);
        for (int tile = 0; tile < tile_count; ++tile) {
          const int row = first_row + tile * kTileRows;
          const int rows = std::min(kTileRows, product_.rows - row);
          a.is_half ? pack_tile<true>(a, row, rows, first_k, depth) : pack_tile<false>(a, row, rows, first_k, depth);
          multiply_tile(panel, depth, column_count, &sums_[tile * column_count]);
        }
      }
    }
    for (int column = 0; column < column_count; ++column) {
      for (int tile = 0; tile < tile_count; ++tile) {
        const int row = first_row + tile * kTileRows;
        const auto select = [&](const BlockArray& array) {
          return array.select(block, part, first_column + column).skip(row);
        };
        store_sums(sums_[tile * column_count + column], std::min(kTileRows, product_.rows - row), select);
      }
    }
  }

  template <class Select>
  INVERT_INLINE void store_sums(TileColumn sums, int row_count, Select select) const {
    const auto for_each_pair = [&](auto visit) INVERT_INLINE_LAMBDA {
      INVERT_UNROLL
      for (int row = 0; row < kTileRows; row += 2) {
        if (row < row_count) visit(row);
      }
    };
    sums = {Vector(product_.weight) * sums[0], Vector(product_.weight) * sums[1]};
    const BlockArray pairs = view_column(sums);
    for (const Addend& addend : product_.addends) {
      if (!addend.values) continue;
      const BlockArray values = select(addend.values);
      for_each_pair([&](int row) {
        store_pair_vector<false>(
            pairs, row, load_pair_vector<false>(pairs, row) + addend.weight * load_pair_vector<false>(values, row));
      });
    }
    const BlockArray out = select(product_.out);
    for_each_pair([&](int row) {
      const PairVector pair = load_pair_vector<false>(pairs, row);
      out.is_half ? store_pair_vector<true>(out, row, pair) : store_pair_vector<false>(out, row, pair);
    });
  }

  static INVERT_INLINE BlockArray view_column(TileColumn& column) { return {reinterpret_cast<std::byte*>(&column)}; }

  // Returns `b` in single precision.
  INVERT_INLINE BlockArray convert_b(const BlockArray& b, int depth, int column_count) {
    if (!b.is_half) return b;
    const BlockArray converted{reinterpret_cast<std::byte*>(converted_b_.data()), false, depth};
    for (int column = 0; column < column_count; ++column) {
      for (int k = 0; k < depth; k += 2)
        store_pair_vector<false>(converted, column * depth + k,
                                 load_pair_vector<true>(b, std::int64_t{column} * b.column_stride + k));
    }
    return converted;
  }

  // The kLanes / 2 entries from `offset` on.
  template <bool IsHalf>
  static INVERT_INLINE Vector load_vector(const BlockArray& a, std::int64_t offset) {
#if defined(__F16C__)
    const std::byte* const halves = a.skip(offset).data;
    if constexpr (IsHalf && kLanes == 8)
      return Vector(_mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(halves))));
    if constexpr (IsHalf && kLanes == 16)
      return Vector(_mm512_maskz_cvtph_ps(0xFFFF, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(halves))));
#endif
    Vector vector;
    if constexpr (IsHalf) {
      const PairVector pair = load_pair_vector<true>(a, offset);  // one pair fills a vector without F16C
      memcpy(&vector, &pair, sizeof pair);
    } else {
      memcpy(&vector, a.skip(offset).data, sizeof vector);
    }
    return vector;
  }

  // Copies op(a)(first_row + i, first_k + k) to tile_[k], and prefetches the entries that follow in memory.
  template <bool IsHalf>
  INVERT_INLINE void pack_tile(BlockArray a, int first_row, int row_count, int first_k, int depth) {
    a.is_half = IsHalf;
    const std::int64_t stride = a.column_stride;
    for (int k = 0; row_count < kTileRows && k < depth; ++k) tile_[k] = {Vector(0.F), Vector(0.F)};
    if (product_.is_adjoint) {
      for (int i = 0; i < row_count; i += 2) {
        const BlockArray column = a.skip((first_row + i) * stride + first_k);
        for (int k = 0; k < depth; k += 2) {
          if (k % 8 == 0) {
            prefetch(column, k + kPanelDepth);
            prefetch(column, k + kPanelDepth + stride);
          }
          const PairVector upper = PairVector{1, -1, 1, -1} * load_pair_vector<IsHalf>(column, k);
          const PairVector lower = PairVector{1, -1, 1, -1} * load_pair_vector<IsHalf>(column, k + stride);
          store_pair_vector<false>(view_column(tile_[k]), i, __builtin_shufflevector(upper, lower, 0, 1, 4, 5));
          store_pair_vector<false>(view_column(tile_[k + 1]), i, __builtin_shufflevector(upper, lower, 2, 3, 6, 7));
        }
      }
      return;
    }
    const std::int64_t lookahead = stride <= kPanelRows ? stride * depth : kPanelRows;
    for (int k = 0; k < depth; ++k) {
      const std::int64_t offset = (first_k + k) * stride + first_row;
      prefetch(a, offset + lookahead);
      if (row_count == kTileRows) {
        tile_[k] = {load_vector<IsHalf>(a, offset), load_vector<IsHalf>(a, offset + kLanes / 2)};
      } else {
        for (int i = 0; i < row_count; i += 2)
          store_pair_vector<false>(view_column(tile_[k]), i, load_pair_vector<IsHalf>(a, offset + i));
      }
    }
  }

  static INVERT_INLINE void prefetch(const BlockArray& a, std::int64_t offset) {
    __builtin_prefetch(a.skip(offset).data, 0, 2);
  }

  INVERT_INLINE void multiply_tile(const BlockArray& b, int depth, int column_count, TileColumn* sums) const {
    int column = 0;
    for (; column + kTileColumns <= column_count; column += kTileColumns)
      multiply_columns<kTileColumns>(b.select(0, 0, column), depth, sums + column);
    if (column + 2 == column_count) multiply_columns<2>(b.select(0, 0, column), depth, sums + column);
    if (column + 1 == column_count) multiply_columns<1>(b.select(0, 0, column), depth, sums + column);
  }

  template <int Columns>
  INVERT_INLINE void multiply_columns(const BlockArray& b, int depth, TileColumn* sums) const {
    const auto* const entries = reinterpret_cast<const float*>(b.data);
    const std::ptrdiff_t stride = 2 * b.column_stride;
    Vector products[2 * Columns][2];  // of the tile with the real and with the imaginary part of each column
    INVERT_UNROLL
    for (int i = 0; i < 2 * Columns; ++i) products[i][0] = products[i][1] = Vector(0.F);
    for (std::ptrdiff_t k = 0; k < depth; ++k) {
      const Vector upper = tile_[k][0];
      const Vector lower = tile_[k][1];
      INVERT_UNROLL
      for (int i = 0; i < 2 * Columns; ++i) {
        const Vector factor(entries[i / 2 * stride + 2 * k + i % 2]);
        products[i][0] = products[i][0] + factor * upper;
        products[i][1] = products[i][1] + factor * lower;
      }
    }
    INVERT_UNROLL
    for (int i = 0; i < 2 * Columns; ++i) {
      Vector& sum = sums[i / 2][i % 2];
      sum = sum + products[i / 2 * 2][i % 2] + multiply_by_i(products[i / 2 * 2 + 1][i % 2]);
    }
  }

  static INVERT_INLINE Vector multiply_by_i(Vector z) {
    const auto bits = cast_bits<std::uint64_t>(z);
    return cast_bits<float>((bits << 32 | bits >> 32) ^ std::uint64_t{1} << 31);
  }

  const BlockProduct product_;  // a copy, which no store can alias
  std::array<TileColumn, kPanelDepth> tile_;
  std::array<TileColumn, std::size_t{kPanelRows} / kTileRows * kPanelColumns> sums_;  // [tile][column]
  std::array<ComplexPair, std::size_t{kPanelDepth} / 2 * kPanelColumns> converted_b_;
};

template <class F, class Sites>
INVERT_INLINE void BlockProduct::operator()(F /*formats*/, const Sites& block, int /*rhs*/) const {
  CpuBlockProduct<Sites::kVectorBytes> worker(*this);
  for (int part = 0; part < part_count; ++part) worker.run(block.index, part);
}

}  // namespace invert
