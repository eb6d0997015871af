// SU(2) matrices, which act on two rows of a link. Read by nvcc: C++20 only.
#pragma once

#include "dirac/algebra/su3.hpp"

namespace invert {

// The SU(2) subgroups of SU(3), by the two rows on which each acts.
constexpr int kSubgroupCount = 3;

struct SubgroupRows {
  int first;
  int second;
};

constexpr SubgroupRows get_subgroup_rows(int subgroup) { return {subgroup / 2, subgroup == 0 ? 1 : 2}; }

// The matrix [[a, b], [-conj b, conj a]].
struct Su2 {
  Complex<double> a;
  Complex<double> b;

  friend INVERT_INLINE Su2 operator*(const Su2& x, const Su2& y) {
    return {x.a * y.a - x.b * conj(y.b), x.a * y.b + x.b * conj(y.a)};
  }

  // The multiple of an SU(2) matrix that is nearest to rows and columns i and j of m.
  static INVERT_INLINE Su2 extract(const Link& m, int i, int j) {
    return {0.5 * (m(i, i) + conj(m(j, j))), 0.5 * (m(i, j) - conj(m(j, i)))};
  }

  // Multiplies rows i and j of m from the left.
  INVERT_INLINE void rotate(Link& m, int i, int j) const {
    INVERT_UNROLL
    for (int col = 0; col < kColours; ++col) {
      const Complex<double> upper = m(i, col);
      m(i, col) = a * upper + b * m(j, col);
      m(j, col) = conj(a) * m(j, col) - conj(b) * upper;
    }
  }
};

}  // namespace invert
