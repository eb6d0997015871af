// The V in SU(3) that maximises Re tr(V M^+). Unlike Gram-Schmidt, this projection is gauge covariant.
//
// With L and R in SU(3), M = L^+ diag(s0, s1, s2 e^(i phase)) R and s0 >= s1 >= s2 >= 0. Then V = L^+ D R, where the
// diagonal D in SU(3) solves an equation in one angle. Read by nvcc: C++20 only.
#pragma once

#include "dirac/gauge/su2.hpp"

namespace invert {

// sum_c a(row_a, c) conj(b(row_b, c))
INVERT_INLINE Complex<double> compute_row_product(const Link& a, int row_a, const Link& b, int row_b) {
  Complex<double> sum{0, 0};
  INVERT_UNROLL
  for (int col = 0; col < kColours; ++col) sum = add_product(sum, a(row_a, col), conj(b(row_b, col)));
  return sum;
}

// A Jacobi rotation that makes rows i and j orthogonal, with the longer one in row i. Returns false if they were so.
INVERT_INLINE bool orthogonalise_row_pair(Link& m, int i, int j) {
  constexpr double kTolerance = 1e-15;
  const double upper_norm2 = compute_row_product(m, i, m, i).re;
  const double lower_norm2 = compute_row_product(m, j, m, j).re;
  const Complex<double> overlap = compute_row_product(m, i, m, j);
  const double half_gap = 0.5 * (upper_norm2 - lower_norm2);
  if (norm2(overlap) <= kTolerance * kTolerance * upper_norm2 * lower_norm2 && half_gap >= -kTolerance * lower_norm2)
    return false;
  const double radius = sqrt(half_gap * half_gap + norm2(overlap));
  const double scale = 1 / sqrt(2 * radius * (radius + fabs(half_gap)));
  const Complex<double> large{scale * (radius + fabs(half_gap)), 0};
  const Su2 rotation = half_gap >= 0 ? Su2{large, scale * overlap} : Su2{scale * conj(overlap), large};
  rotation.rotate(m, i, j);
  return true;
}

// L m, whose rows are orthogonal and have the norms s0, s1 and s2.
INVERT_INLINE Link orthogonalise_rows(Link m) {
  constexpr int kMaxSweepCount = 12;  // convergence is quadratic, and takes about four
  bool has_changed = true;
  for (int sweep = 0; has_changed && sweep < kMaxSweepCount; ++sweep) {
    has_changed = orthogonalise_row_pair(m, 0, 1);
    has_changed = orthogonalise_row_pair(m, 0, 2) || has_changed;
    has_changed = orthogonalise_row_pair(m, 1, 2) || has_changed;
  }
  return m;
}

// The diagonal of D^+, for `last` = s2 e^(i phase). It maximises sum_k s_k cos(a_k) under a0 + a1 + a2 = |phase|, so
// s_k sin(a_k) is equal for all k. The sum of the angles is then concave in a2, and Newton's method converges
// monotonically from a2 = 0.
INVERT_INLINE Tensor<double, kColours, 1> find_optimal_phases(double s0, double s1, const Complex<double>& last) {
  constexpr int kMaxIterations = 60;
  constexpr double kAngleTolerance = 2e-15;
  const double s2 = sqrt(norm2(last));
  const double ratio0 = fmin(s2 / s0, 1.0);
  const double ratio1 = fmin(s2 / s1, 1.0);
  const double total_angle = atan2(fabs(last.im), last.re);
  Complex<double> z0{1, 0};  // e^(i a0)
  Complex<double> z1{1, 0};  // e^(i a1)
  double a2 = total_angle / (1 + ratio0 + ratio1);
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    const double sine = sin(a2);
    const double cosine = cos(a2);
    z0 = {sqrt(1 - square(ratio0) + square(ratio0 * cosine)), ratio0 * sine};
    z1 = {sqrt(1 - square(ratio1) + square(ratio1 * cosine)), ratio1 * sine};
    const Complex<double> product = z0 * z1;
    const double residual = total_angle - a2 - atan2(product.im, product.re);
    const double derivative = 1 + cosine * (ratio0 / z0.re + ratio1 / z1.re);
    if (!(residual > kAngleTolerance && derivative > 0)) break;
    a2 = fmin(a2 + residual / derivative, total_angle);
  }
  if (last.im < 0) return {{conj(z0), conj(z1), z0 * z1}};
  return {{z0, z1, conj(z0 * z1)}};
}

// Returns `fallback` if m has a rank below 2, so that the maximum is not unique.
INVERT_INLINE Link find_nearest_su3(const Link& m, const Link& fallback) {
  constexpr double kMinSingularValue = 1e-12;
  const Link rows = orthogonalise_rows(m);
  if (compute_row_product(rows, 1, rows, 1).re < square(kMinSingularValue)) return fallback;
  const Link right = project_to_su3(rows);
  const Link scaled_left = right * dagger(m);
  Link left = project_to_su3(scaled_left);
  const auto phases = find_optimal_phases(compute_row_product(left, 0, scaled_left, 0).re,
                                          compute_row_product(left, 1, scaled_left, 1).re,
                                          compute_row_product(left, 2, scaled_left, 2));
  INVERT_UNROLL
  for (int i = 0; i < Link::kSize; ++i) left[i] = phases[i / kColours] * left[i];
  return dagger(left) * right;
}

}  // namespace invert
