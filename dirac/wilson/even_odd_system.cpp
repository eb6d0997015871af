#include "dirac/wilson/even_odd_system.hpp"

namespace invert {

EvenOddSystem::EvenOddSystem(WilsonMatrix& matrix, LinkFormat format, int rhs_count)
    : matrix_(matrix),
      schur_(matrix, format, rhs_count),
      kappa_(matrix.get_spatial_kappa()),
      normalisation_(matrix.get_normalisation()),
      norms_(matrix.get_context(), matrix.get_lattice().get_geometry().get_volume(), rhs_count) {}

FieldView EvenOddSystem::apply_inverse_odd_diagonal(const FieldView& out, const FieldView& in) {
  const DiagonalTerm inverse = matrix_.get_inverse_odd_diagonal(Precision::kDouble);
  if (inverse.is_identity()) return in;
  const FieldDescriptor descriptor = schur_.get_descriptor();
  matrix_.get_context().run(MultiplyInverseDiagonal{out, inverse, in}, descriptor.get_site_count(),
                            descriptor.rhs_count);
  return out;
}

void EvenOddSystem::prepare(Field& even_source, const Field& b) {
  schur_.get_dslash().apply(
      kEven, apply_inverse_odd_diagonal(schur_.get_workspace().get_view(), b.get_parity(kOdd).get_view()),
      {.dslash_weight = kappa_,
       .diagonal_input = b.get_parity(kEven).get_view(),
       .multiplies_gamma5 = true,
       .update = {.out = even_source.get_view(), .weights = {normalisation_, 0}}});
  matrix_.copy_boundary_slices(even_source, even_source, 0);
}

void EvenOddSystem::reconstruct(Field& x, const Field& b) {
  const FieldView odd = x.get_parity(kOdd).get_view();
  schur_.get_dslash().apply(kOdd, x.get_parity(kEven).get_view(),
                            {.dslash_weight = kappa_ / normalisation_,
                             .diagonal_input = b.get_parity(kOdd).get_view(),
                             .update = {.out = odd, .weights = {normalisation_, 0}}});
  apply_inverse_odd_diagonal(odd, odd);
  matrix_.copy_boundary_slices(x, b, 1 / matrix_.get_boundary_diagonal());
}

std::vector<double> EvenOddSystem::compute_residual_norm2(const Field& x, const Field& b) {
  Field& residual = get_even_residual();
  for (const int parity : {kOdd, kEven}) {
    schur_.get_dslash().apply(parity, x.get_parity(1 - parity).get_view(),
                              {.dslash_weight = -kappa_,
                               .diagonal_input = x.get_parity(parity).get_view(),
                               .diagonal = matrix_.get_diagonal(parity, Precision::kDouble),
                               .update = {.out = residual.get_view(),
                                          .weights = {-1 / normalisation_, 1},
                                          .axpy_input = b.get_parity(parity).get_view()}},
                              matrix_.is_open() ? nullptr : &norms_);
    if (!matrix_.is_open()) continue;
    matrix_.copy_boundary_slices(residual, residual, 0);
    norms_.add(InnerProduct<kSpinColours>{{{}, Precision::kDouble}, {}, residual.get_view()},
               residual.get_site_count());
  }
  return norms_.read_global_totals();
}

}  // namespace invert
