// The even-odd operator S = 1 - K of a level, in the forms that the cycle and the set-up apply. Both classes have the
// same interface, on vectors of the even sites. Collective throughout.
#pragma once

#include "dirac/coarse/coarse_matrix.hpp"
#include "dirac/coarse/coarse_stencil.hpp"
#include "dirac/coarse/transfer.hpp"
#include "dirac/wilson/schur_operator.hpp"

namespace invert {

// S is the Schur complement of the Wilson matrix. As a LeftPreconditioner, this is the g5 that turns Q into S.
class FineLevel final : public LeftPreconditioner {
 public:
  using Vector = Field;

  FineLevel(WilsonMatrix& matrix, LinkFormat format, int rhs_count);

  Context& get_context() const { return matrix_.get_context(); }
  SchurOperator& get_operator() { return schur_; }
  int get_rhs_count() const { return schur_.get_descriptor().rhs_count; }
  static bool is_replicated() { return false; }
  Vector make_vector() const { return Field(schur_.get_descriptor()); }

  // out = S in, and out = b - S in.
  void apply(Vector& out, const Vector& in) { schur_.apply(out, in); }
  void compute_residual(Vector& out, const Vector& b, const Vector& in);
  // out = weights.result K in + weights.addend addend. `out` may be `in`.
  void apply_step(Vector& out, const Vector& in, const Vector& addend, const Weights& weights);
  // out += the same, for a distinct `out`. This may overwrite `in`.
  void add_step(Vector& out, Vector& in, const Vector& addend, const Weights& weights);

  // coarse = P^+ (the residual of M that corresponds to `residual`, which vanishes on the odd sites)
  void restrict_residual(BlockMatrices& coarse, const Vector& residual, const Transfer& transfer) const;
  static ParityVector get_even_view(const Vector& vector) { return {kEven, &vector}; }
  // The odd sites on which M annihilates `even`. They are valid until the next call of any method.
  ParityVector extend_to_odd_sites(const Vector& even);
  // Columns `first_rhs` ... of the noise.
  void fill_noise(Vector& out, int first_rhs) const;

  int get_degree() const override { return 1; }
  void precondition(Field& out, const Field& in, std::span<const double> scale, PerRhs<const int> active) override;

 private:
  WilsonMatrix& matrix_;
  SchurOperator schur_;
  double kappa_;
  std::optional<DiagonalTerm> shifted_diagonal_;  // A - 1, unless that is zero
};

// With M = (X + shift) (1 + H), and e and o for the even and odd sites: S = 1 + H_ee - H_eo H_oe.
class CoarseLevel {
 public:
  using Vector = BlockMatrices;

  CoarseLevel(const ScaledCoarseMatrix& matrix, int rhs_count);

  Context& get_context() const { return lattice_.get_context(); }
  int get_rhs_count() const { return odd_.get_shape().columns; }
  bool is_replicated() const { return lattice_.is_replicated(); }
  Vector make_vector() const { return lattice_.make_vector(kEven, odd_.get_shape().rows, get_rhs_count()); }

  void apply(Vector& out, const Vector& in) { apply_hops(out, in, -1, {{{in.get_view()}}}); }
  void compute_residual(Vector& out, const Vector& b, const Vector& in) {
    apply_hops(out, in, 1, {{{b.get_view()}, {in.get_view(), -1}}});
  }
  void apply_step(Vector& out, const Vector& in, const Vector& addend, const Weights& weights);
  void add_step(Vector& out, Vector& in, const Vector& addend, const Weights& weights);

  void restrict_residual(BlockMatrices& coarse, const Vector& residual, const Transfer& transfer);
  static ParityVector get_even_view(const Vector& vector) { return {kEven, vector.get_view()}; }
  ParityVector extend_to_odd_sites(const Vector& even);
  void fill_noise(Vector& out, int first_rhs) const;

  // Reduces M x = b on all sites to S x_e = even_source. Overwrites `x`, which reconstruct() then completes.
  void prepare(Vector& even_source, BlockMatrices& x, const BlockMatrices& b);
  void reconstruct(BlockMatrices& x, const Vector& even_solution);

 private:
  // out = weight K in + addends, for distinct `out` and `in`.
  void apply_hops(Vector& out, const Vector& in, double weight, const std::array<Addend, 2>& addends);
  BlockArray select_odd(const BlockMatrices& vector) const {
    return vector.get_view().select(lattice_.get_first_site(kOdd));
  }

  const ScaledCoarseMatrix& matrix_;
  const CoarseLattice& lattice_;
  CoarseStencil to_even_;
  CoarseStencil to_odd_;
  Vector odd_;
  Vector scratch_;
};

}  // namespace invert
