// The Schur operator, preconditioned from the left by n terms of a Neumann series about the centre c of its spectrum.
// For Wilson fermions, S = g5 Q = 1 - K with K = kappa^2 D_eo D_oe, and
//
//   R = (K - c) / (1 - c),        P = (1 + R + ... + R^(n-1)) g5 / (1 - c),        B = P Q = 1 - R^n
//
// B takes 2 n applications of the dslash with no other kernel and no reduction between them, and a solver needs hardly
// more of them with B than with S. That does not hold with a clover term or a twist, where B is S.
#pragma once

#include "dirac/wilson/schur_operator.hpp"

namespace invert {

class NeumannOperator final : public LinearOperator, public LeftPreconditioner {
 public:
  // Without `term_count`, the fastest is chosen.
  NeumannOperator(WilsonMatrix& matrix, LinkFormat format, int rhs_count, std::optional<int> term_count);

  FieldDescriptor get_descriptor() const override { return schur_.get_descriptor(); }
  void apply(Field& out, const Field& in) override { apply_fused(in, {.out = out.get_view()}, nullptr, {}, false); }
  void apply_adjoint(Field& out, const Field& in) override;
  void apply_fused(const Field& in, const VectorUpdate& update, Reduction* sums, const PendingReduction& pending,
                   bool is_adjoint) override;
  bool is_capturable(bool is_adjoint) const override { return schur_.is_capturable(is_adjoint); }

  int get_degree() const override { return term_count_; }
  void precondition(Field& out, const Field& in, std::span<const double> scale, PerRhs<const int> active) override;

 private:
  // update.out = sign R in + update.axpy_input, if there is one.
  void apply_ratio(const Field& in, double sign, VectorUpdate update, Reduction* sums = nullptr,
                   const PendingReduction& pending = {});

  SchurOperator schur_;
  double kappa_;
  double centre_ = 0;
  int term_count_ = 1;
  std::unique_ptr<Field> power_;  // R^k in; null for a single term
};

}  // namespace invert
