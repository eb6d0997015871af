// The Hermitian 6x6 blocks of the clover term. It commutes with g5, so each chirality has its own block.
// Read by nvcc: C++20 only.
#pragma once

#include "dirac/algebra/spinor.hpp"

namespace invert {

constexpr int kChiralSize = kSpinColours / 2;

using ChiralMatrix = Tensor<double, kChiralSize, kChiralSize>;

// 36 reals: the diagonal, two to an entry, then the lower triangle row by row.
template <class R>
using PackedHermitian = Tensor<R, kChiralSize, 3>;

constexpr int get_lower_triangle_index(int row, int col) { return kChiralSize / 2 + row * (row - 1) / 2 + col; }

INVERT_INLINE PackedHermitian<double> pack_hermitian(const ChiralMatrix& a) {
  PackedHermitian<double> packed;
  for (int i = 0; i < kChiralSize; i += 2) packed[i / 2] = {a(i, i).re, a(i + 1, i + 1).re};
  for (int row = 1; row < kChiralSize; ++row) {
    for (int col = 0; col < row; ++col) packed[get_lower_triangle_index(row, col)] = a(row, col);
  }
  return packed;
}

// Sets one chirality of `result` to factor * a * (that chirality of psi).
template <int Chirality, bool SeparatesRows = false, class R, class Factor>
INVERT_INLINE void multiply_chirality(Spinor<R>& result, const Factor& factor, const PackedHermitian<R>& a,
                                      const Spinor<R>& psi) {
  constexpr int kFirst = Chirality * kChiralSize;
  INVERT_UNROLL
  for (int row = 0; row < kChiralSize; ++row) {
    Complex<R> sum = (row % 2 == 0 ? a[row / 2].re : a[row / 2].im) * psi[kFirst + row];
    INVERT_UNROLL
    for (int col = 0; col < kChiralSize; ++col) {
      if (col < row) sum = add_product(sum, a[get_lower_triangle_index(row, col)], psi[kFirst + col]);
      if (col > row) sum = add_product(sum, conj(a[get_lower_triangle_index(col, row)]), psi[kFirst + col]);
    }
    result[kFirst + row] = factor * sum;
    if constexpr (SeparatesRows) INVERT_SCHEDULING_BARRIER;
  }
}

// Gauss-Jordan with row pivoting, since a large csw makes the block indefinite. A singular block gives NaN.
INVERT_INLINE ChiralMatrix inverse(ChiralMatrix a) {
  ChiralMatrix result = ChiralMatrix::identity();
  for (int k = 0; k < kChiralSize; ++k) {
    int pivot = k;
    for (int row = k + 1; row < kChiralSize; ++row) {
      if (norm2(a(row, k)) > norm2(a(pivot, k))) pivot = row;
    }
    const Complex<double> reciprocal = (1 / norm2(a(pivot, k))) * conj(a(pivot, k));
    const auto swap_and_scale_pivot_row = [&](ChiralMatrix& m, int col) {
      const Complex<double> scaled = reciprocal * m(pivot, col);
      m(pivot, col) = m(k, col);
      m(k, col) = scaled;
    };
    for (int col = 0; col < kChiralSize; ++col) {
      swap_and_scale_pivot_row(a, col);
      swap_and_scale_pivot_row(result, col);
    }
    for (int row = 0; row < kChiralSize; ++row) {
      if (row == k) continue;
      const Complex<double> multiple = -a(row, k);
      for (int col = 0; col < kChiralSize; ++col) {
        a(row, col) = add_product(a(row, col), multiple, a(k, col));
        result(row, col) = add_product(result(row, col), multiple, result(k, col));
      }
    }
  }
  return result;
}

}  // namespace invert
