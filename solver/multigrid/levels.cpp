#include "solver/multigrid/levels.hpp"

namespace invert {

FineLevel::FineLevel(WilsonMatrix& matrix, LinkFormat format, int rhs_count)
    : matrix_(matrix), schur_(matrix, format, rhs_count, SchurForm::kPlain), kappa_(matrix.get_spatial_kappa()) {
  if (!matrix.has_unit_diagonal()) shifted_diagonal_ = matrix.get_shifted_even_diagonal(format.precision);
}

void FineLevel::compute_residual(Vector& out, const Vector& b, const Vector& in) {
  schur_.apply_fused(in, {.out = out.get_view(), .weights = {-1, 1}, .axpy_input = b.get_view()}, nullptr, {}, false);
}

// K = kappa^2 D A^-1 D - (A - 1). If A is 1, the epilogue reads `addend` in place of `in`.
void FineLevel::apply_step(Vector& out, const Vector& in, const Vector& addend, const Weights& weights) {
  VectorUpdate update{
      .out = out.get_view(), .weights = {-weights.result, weights.addend}, .axpy_input = addend.get_view()};
  DslashEpilogue epilogue{-kappa_ * kappa_, in.get_view(), shifted_diagonal_.value_or(DiagonalTerm{}), false, update};
  if (!shifted_diagonal_) {
    update.weights = {1, weights.addend - 1};
    epilogue = {weights.result * kappa_ * kappa_, addend.get_view(), {}, false, update};
  }
  schur_.apply_schur_correction(in.get_view(), epilogue, nullptr, {});
}

void FineLevel::add_step(Vector& out, Vector& in, const Vector& addend, const Weights& weights) {
  if (shifted_diagonal_) {
    apply_step(in, in, addend, weights);
    return add_field(out, in);
  }
  schur_.apply_schur_correction(
      in.get_view(),
      {.dslash_weight = weights.result * kappa_ * kappa_,
       .diagonal_input = out.get_view(),
       .update = {.out = out.get_view(), .weights = {1, weights.addend}, .axpy_input = addend.get_view()}},
      nullptr, {});
}

void FineLevel::restrict_residual(BlockMatrices& coarse, const Vector& residual, const Transfer& transfer) const {
  transfer.restrict_to(coarse.get_view(), std::array{get_even_view(residual)}, get_rhs_count());
}

// kappa A^-1 D even
ParityVector FineLevel::extend_to_odd_sites(const Vector& even) {
  Field& odd = schur_.get_workspace();
  schur_.get_dslash().apply(
      kOdd, even.get_view(),
      {.diagonal = matrix_.get_inverse_odd_diagonal(odd.get_precision()), .update = {.out = odd.get_view()}});
  copy_field(odd, odd, std::vector(get_rhs_count(), kappa_));
  return {kOdd, &odd};
}

void FineLevel::fill_noise(Vector& out, int first_rhs) const {
  get_context().run(
      FillSpinorNoise{matrix_.get_lattice().get_geometry(), out.get_precision(), out.get_view(), first_rhs},
      out.get_site_count(), out.get_rhs_count());
}

void FineLevel::precondition(Field& out, const Field& in, std::span<const double> scale, PerRhs<const int> /*active*/) {
  run_convert<kSpinColours, Gamma5>(out, in, scale, false);
}

CoarseLevel::CoarseLevel(const ScaledCoarseMatrix& matrix, int rhs_count)
    : matrix_(matrix),
      lattice_(matrix.get_matrix().get_lattice()),
      to_even_(lattice_, kEven, matrix.get_matrix().get_component_count(), rhs_count),
      to_odd_(lattice_, kOdd, matrix.get_matrix().get_component_count(), rhs_count),
      odd_(lattice_.make_vector(kOdd, matrix.get_matrix().get_component_count(), rhs_count)),
      scratch_(make_vector()) {}

ParityVector CoarseLevel::extend_to_odd_sites(const Vector& even) {
  to_odd_.apply(matrix_.get_links(), {.even = even.get_view(), .out = odd_.get_view(), .weight = -1});
  return {kOdd, odd_.get_view()};
}

void CoarseLevel::apply_hops(Vector& out, const Vector& in, double weight, const std::array<Addend, 2>& addends) {
  extend_to_odd_sites(in);
  to_even_.apply(matrix_.get_links(),
                 {in.get_view(), odd_.get_view(), out.get_view(), static_cast<float>(-weight), addends});
}

void CoarseLevel::apply_step(Vector& out, const Vector& in, const Vector& addend, const Weights& weights) {
  apply_hops(scratch_, in, weights.result, {{{addend.get_view(), static_cast<float>(weights.addend)}}});
  std::swap(out, scratch_);
}

void CoarseLevel::add_step(Vector& out, Vector& in, const Vector& addend, const Weights& weights) {
  apply_hops(out, in, weights.result, {{{addend.get_view(), static_cast<float>(weights.addend)}, {out.get_view()}}});
}

void CoarseLevel::restrict_residual(BlockMatrices& coarse, const Vector& residual, const Transfer& transfer) {
  multiply_sites(scratch_, matrix_.get_matrix().get_diagonal(), residual.get_view(),
                 {residual.get_view(), static_cast<float>(matrix_.get_shift())});
  transfer.restrict_to(coarse.get_view(), std::array{get_even_view(scratch_)}, get_rhs_count());
}

void CoarseLevel::fill_noise(Vector& out, int first_rhs) const {
  get_context().run(
      FillCoarseNoise{lattice_.get_geometry(), lattice_.get_device_coordinates(), out.get_view(), first_rhs},
      out.get_shape().block_count, get_rhs_count());
}

void CoarseLevel::prepare(Vector& even_source, BlockMatrices& x, const BlockMatrices& b) {
  multiply_sites(x, matrix_.get_inverse_diagonal(), b.get_view());
  to_even_.apply(matrix_.get_links(),
                 {.odd = select_odd(x), .out = even_source.get_view(), .weight = -1, .addends = {{{x.get_view()}}}});
}

void CoarseLevel::reconstruct(BlockMatrices& x, const Vector& even_solution) {
  x.copy_blocks(even_solution.get_view(), lattice_.get_site_count(kEven));
  to_odd_.apply(matrix_.get_links(),
                {.even = even_solution.get_view(), .out = select_odd(x), .weight = -1, .addends = {{{select_odd(x)}}}});
}

}  // namespace invert
