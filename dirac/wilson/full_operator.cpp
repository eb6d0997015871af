#include "dirac/wilson/full_operator.hpp"

namespace invert {

FullWilsonOperator::FullWilsonOperator(WilsonMatrix& matrix, LinkFormat format, int rhs_count)
    : matrix_(matrix),
      dslash_(matrix, format, rhs_count),
      descriptor_(make_spinor_descriptor(matrix.get_lattice(), kAllSites, format.precision, rhs_count)) {}

void FullWilsonOperator::multiply(Field& out, const Field& in, bool is_flipped) {
  check_compatible(out.get_descriptor(), descriptor_);
  check_compatible(in.get_descriptor(), descriptor_);
  for (const int parity : {kEven, kOdd}) {
    const DiagonalTerm diagonal = matrix_.get_diagonal(parity, descriptor_.precision);
    dslash_.apply(
        parity, in.get_parity(1 - parity).get_view(),
        {.dslash_weight = -matrix_.get_spatial_kappa(),
         .diagonal_input = in.get_parity(parity).get_view(),
         .diagonal = is_flipped ? diagonal.get_adjoint() : diagonal,
         .update = {.out = out.get_parity(parity).get_view(), .weights = {1 / matrix_.get_normalisation(), 0}}});
  }
  matrix_.copy_boundary_slices(out, in, matrix_.get_boundary_diagonal());
}

// M(mu)^+ = g5 M(-mu) g5
void FullWilsonOperator::apply_adjoint(Field& out, const Field& in) {
  Field rotated(descriptor_);
  run_convert<kSpinColours, Gamma5>(rotated, in, {}, false);
  multiply(out, rotated, true);
  run_convert<kSpinColours, Gamma5>(out, out, {}, false);
}

}  // namespace invert
