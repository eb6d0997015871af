#include "dirac/wilson/schur_operator.hpp"

namespace invert {

SchurOperator::SchurOperator(WilsonMatrix& matrix, LinkFormat format, int rhs_count, SchurForm form,
                             const StencilStages& stages)
    : dslash_(matrix, format, rhs_count, stages),
      form_(form),
      kappa_(matrix.get_spatial_kappa()),
      even_diagonal_(matrix.get_diagonal(kEven, format.precision)),
      inverse_odd_diagonal_(matrix.get_inverse_odd_diagonal(format.precision)),
      workspace_(make_spinor_descriptor(matrix.get_lattice(), kEven, format.precision, rhs_count)) {}

void SchurOperator::apply_schur_correction(const FieldView& in, const DslashEpilogue& epilogue, Reduction* sums,
                                           const PendingReduction& pending, bool is_flipped) {
  dslash_.apply(kOdd, in,
                {.diagonal = is_flipped ? inverse_odd_diagonal_.get_adjoint() : inverse_odd_diagonal_,
                 .update = {.out = workspace_.get_view(), .active = epilogue.update.active}},
                nullptr, pending);
  dslash_.apply(kEven, workspace_.get_view(), epilogue, sums);
}

DslashEpilogue SchurOperator::make_epilogue(const Field& in, const VectorUpdate& update, SchurForm form,
                                            bool is_flipped) const {
  check_compatible(in.get_descriptor(), get_descriptor());
  return {-kappa_ * kappa_, in.get_view(), is_flipped ? even_diagonal_.get_adjoint() : even_diagonal_,
          form == SchurForm::kHermitian, update};
}

void SchurOperator::apply(Field& out, const Field& in) {
  check_compatible(out.get_descriptor(), get_descriptor());
  apply_fused(in, {.out = out.get_view()}, nullptr, {}, false);
}

// S^+ = Q(-mu) g5, where Q can work in place.
void SchurOperator::apply_adjoint(Field& out, const Field& in) {
  check_compatible(out.get_descriptor(), get_descriptor());
  if (form_ == SchurForm::kHermitian) return apply_fused(in, {.out = out.get_view()}, nullptr, {}, true);
  run_convert<kSpinColours, Gamma5>(out, in, {}, false);
  apply_schur_correction(out.get_view(), make_epilogue(out, {.out = out.get_view()}, SchurForm::kHermitian, true),
                         nullptr, {}, true);
}

void SchurOperator::apply_fused(const Field& in, const VectorUpdate& update, Reduction* sums,
                                const PendingReduction& pending, bool is_adjoint) {
  if (is_adjoint && form_ == SchurForm::kPlain) return LinearOperator::apply_fused(in, update, sums, pending, true);
  apply_schur_correction(in.get_view(), make_epilogue(in, update, form_, is_adjoint), sums, pending, is_adjoint);
}

}  // namespace invert
