// Reduces M x = n b to the even sites, in double precision. n is the normalisation of the WilsonMatrix.
//
//   Q x_e = n g5 (b_e + kappa D A^-1 b_o),        x_o = A^-1 (n b_o + kappa D x_e)
//
// With that x_o, the residual of M x = n b is g5 times that of the system in Q. Open boundary slices
// are no part of that system; x is set there directly. Collective throughout.
#pragma once

#include "dirac/wilson/schur_operator.hpp"

namespace invert {

class EvenOddSystem {
 public:
  // `format` must be in double precision. `x` and `b` below are spinor fields on all sites.
  EvenOddSystem(WilsonMatrix& matrix, LinkFormat format, int rhs_count);

  SchurOperator& get_schur_operator() { return schur_; }
  double get_normalisation() const { return normalisation_; }

  // Sets `even_source` to the right-hand side of the system in Q.
  void prepare(Field& even_source, const Field& b);
  // Computes x_o from x_e.
  void reconstruct(Field& x, const Field& b);
  // Returns |b - M x / n|^2. Its even sites remain in get_even_residual() until the next call of any method.
  std::vector<double> compute_residual_norm2(const Field& x, const Field& b);
  Field& get_even_residual() { return schur_.get_workspace(); }

 private:
  // Returns A_o^-1 in: `out`, or `in` itself if A is 1.
  FieldView apply_inverse_odd_diagonal(const FieldView& out, const FieldView& in);

  WilsonMatrix& matrix_;
  SchurOperator schur_;
  double kappa_;
  double normalisation_;
  Reduction norms_;
};

}  // namespace invert
