// The Schur complement of the Wilson matrix on the even sites, and its form that is Hermitian without a twist:
//
//   S = A_e - kappa^2 D_eo A_o^-1 D_oe,        Q = g5 S,        Q(mu)^+ = Q(-mu)
//
// Either takes two kernels, the second of which includes the VectorUpdate.
#pragma once

#include "dirac/wilson/dslash.hpp"
#include "lattice/linear_operator.hpp"

namespace invert {

enum class SchurForm { kHermitian, kPlain };  // Q or S

class SchurOperator final : public LinearOperator {
 public:
  SchurOperator(WilsonMatrix& matrix, LinkFormat format, int rhs_count, SchurForm form = SchurForm::kHermitian,
                const StencilStages& stages = {});

  FieldDescriptor get_descriptor() const override { return workspace_.get_descriptor(); }
  void apply(Field& out, const Field& in) override;
  void apply_adjoint(Field& out, const Field& in) override;
  void apply_fused(const Field& in, const VectorUpdate& update, Reduction* sums, const PendingReduction& pending,
                   bool is_adjoint) override;
  bool is_capturable(bool is_adjoint) const override {
    return dslash_.is_capturable() && (!is_adjoint || form_ == SchurForm::kHermitian);
  }

  // D_eo A_o^-1 D_oe in, with any `epilogue`, and with -mu if `is_flipped`. `pending` is finished during the first
  // dslash.
  void apply_schur_correction(const FieldView& in, const DslashEpilogue& epilogue, Reduction* sums,
                              const PendingReduction& pending, bool is_flipped = false);

  WilsonDslash& get_dslash() { return dslash_; }
  // Every application overwrites this field. In between it may hold either parity.
  Field& get_workspace() { return workspace_; }

 private:
  DslashEpilogue make_epilogue(const Field& in, const VectorUpdate& update, SchurForm form, bool is_flipped) const;

  WilsonDslash dslash_;
  SchurForm form_;
  double kappa_;
  DiagonalTerm even_diagonal_;
  DiagonalTerm inverse_odd_diagonal_;
  Field workspace_;
};

}  // namespace invert
