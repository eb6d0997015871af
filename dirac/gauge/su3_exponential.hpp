// The exponential map onto SU(3). Read by nvcc: C++20 only.
#pragma once

#include "dirac/algebra/su3.hpp"

namespace invert {

// The traceless part of (m - m^+) / 2.
INVERT_INLINE Link project_to_algebra(const Link& m) {
  Link x = 0.5 * (m + -1.0 * dagger(m));
  const double mean = (x(0, 0).im + x(1, 1).im + x(2, 2).im) / kColours;
  INVERT_UNROLL
  for (int i = 0; i < kColours; ++i) x(i, i).im -= mean;
  return x;
}

// exp(x) for a traceless antihermitian x, by scaling and squaring. By Cayley-Hamilton, x^3 = tr(x^2) / 2 x + det(x), so
// the Taylor series is summed on the three coefficients of 1, x and x^2.
INVERT_INLINE Link compute_exponential(Link x) {
  constexpr int kTaylorOrder = 18;  // exact to rounding for norm2(x) <= 1
  constexpr int kMaxSquaringCount = 64;
  int squaring_count = 0;
  for (; norm2(x) > 1 && squaring_count < kMaxSquaringCount; ++squaring_count) x = 0.5 * x;

  const Link x2 = x * x;
  const double half_trace = 0.5 * compute_real_trace(x2);
  const Complex<double> det = determinant(x);
  Complex<double> f0{1, 0};
  Complex<double> f1{0, 0};
  Complex<double> f2{0, 0};
  INVERT_UNROLL
  for (int order = kTaylorOrder; order > 0; --order) {  // f = 1 + f x / order
    const Complex<double> cubic = (1.0 / order) * f2;
    f2 = (1.0 / order) * f1;
    f1 = (1.0 / order) * f0 + half_trace * cubic;
    f0 = add_product({1, 0}, det, cubic);
  }
  Link result;
  INVERT_UNROLL
  for (int i = 0; i < Link::kSize; ++i) result[i] = add_product(f1 * x[i], f2, x2[i]);
  INVERT_UNROLL
  for (int i = 0; i < kColours; ++i) result(i, i) = result(i, i) + f0;
  for (; squaring_count > 0; --squaring_count) result = result * result;
  return result;
}

}  // namespace invert
