// Complex 3x3 colour matrices, and the projection onto SU(3). Read by nvcc: C++20 only.
#pragma once

#include "lattice/tensor/tensor.hpp"

namespace invert {

constexpr int kColours = 3;

template <class R>
using ColourMatrix = Tensor<R, kColours, kColours>;

using Link = ColourMatrix<double>;

INVERT_INLINE Link operator*(const Link& a, const Link& b) {
  Link result;
  INVERT_UNROLL
  for (int i = 0; i < kColours; ++i) {
    INVERT_UNROLL
    for (int j = 0; j < kColours; ++j) {
      result(i, j) = add_product(add_product(a(i, 0) * b(0, j), a(i, 1), b(1, j)), a(i, 2), b(2, j));
    }
  }
  return result;
}

INVERT_INLINE Link dagger(const Link& a) {
  Link result;
  INVERT_UNROLL
  for (int i = 0; i < Link::kSize; ++i) result[i] = conj(a(i % kColours, i / kColours));
  return result;
}

INVERT_INLINE double compute_real_trace(const Link& a) { return a(0, 0).re + a(1, 1).re + a(2, 2).re; }

// Entry `col` of conj(row 0 x row 1), which for a matrix in SU(3) is its third row.
template <class R, int Rows>
INVERT_INLINE auto compute_third_row(const Tensor<R, Rows, kColours>& u, int col) {
  const int next = (col + 1) % kColours;
  const int last = (col + 2) % kColours;
  return conj(to_floating_point(add_product(u(0, next) * u(1, last), -u(0, last), u(1, next))));
}

INVERT_INLINE Complex<double> determinant(const Link& u) {
  Complex<double> sum{0, 0};
  for (int col = 0; col < kColours; ++col) sum = add_product(sum, conj(compute_third_row(u, col)), u(2, col));
  return sum;
}

// Gram-Schmidt on the first two rows. Gaussian entries become a uniformly random element of SU(3).
INVERT_INLINE Link project_to_su3(Link u) {
  const auto normalise = [&u](int row) {
    const double scale = 1 / sqrt(norm2(u(row, 0)) + norm2(u(row, 1)) + norm2(u(row, 2)));
    for (int col = 0; col < kColours; ++col) u(row, col) = scale * u(row, col);
  };
  for (int pass = 0; pass < 2; ++pass) {  // the second pass leaves only rounding, even from nearly parallel rows
    normalise(0);
    Complex<double> overlap{0, 0};
    for (int col = 0; col < kColours; ++col) overlap = add_product(overlap, conj(u(0, col)), u(1, col));
    for (int col = 0; col < kColours; ++col) u(1, col) = u(1, col) - overlap * u(0, col);
  }
  normalise(1);
  for (int col = 0; col < kColours; ++col) u(2, col) = compute_third_row(u, col);
  return u;
}

}  // namespace invert
