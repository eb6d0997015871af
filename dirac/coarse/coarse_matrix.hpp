// The entries of a coarse operator, which couples each site to itself and its eight neighbours:
//
//   M = X + shift + Y,        X the diagonal, Y the hopping term (coarse_stencil.hpp)
//
// A site has two chiralities, each with half of the components. Another quark mass changes only `shift`, and
// the term i twist g5 of X.
#pragma once

#include "dirac/coarse/coarse_lattice.hpp"

namespace invert {

class CoarseMatrix {
 public:
  CoarseMatrix(const CoarseLattice& lattice, int component_count);

  const CoarseLattice& get_lattice() const { return lattice_; }
  int get_component_count() const { return diagonal_.get_shape().rows; }

  // X in single precision, and the matrices of Y side by side in half precision.
  BlockMatrices& get_diagonal() { return diagonal_; }
  BlockMatrices& get_links() { return links_; }
  const BlockMatrices& get_diagonal() const { return diagonal_; }
  const BlockMatrices& get_links() const { return links_; }

  // Without a twist M is g5-Hermitian, so the diagonal entries of X are real and this replaces any earlier twist.
  void set_twist(double twist);

 private:
  const CoarseLattice& lattice_;
  BlockMatrices diagonal_;
  BlockMatrices links_;
};

// out = matrices in + addend, site by site, where `matrices` is square and the others are as large as `out`.
void multiply_sites(BlockMatrices& out, const BlockMatrices& matrices, const BlockArray& in, const Addend& addend = {});

// M with its diagonal factored out, M = (X + shift) (1 + H), so that a hop is a single product.
class ScaledCoarseMatrix {
 public:
  explicit ScaledCoarseMatrix(const CoarseMatrix& matrix);

  // To be called before any use, and whenever the matrix has changed.
  void update(double shift);

  const CoarseMatrix& get_matrix() const { return matrix_; }
  double get_shift() const { return shift_; }
  const BlockMatrices& get_inverse_diagonal() const { return inverse_diagonal_; }
  const BlockMatrices& get_links() const { return links_; }  // of H

 private:
  const CoarseMatrix& matrix_;
  double shift_ = 0;
  BlockMatrices inverse_diagonal_;
  BlockMatrices links_;
};

// The dense inverse of M on a replicated lattice.
class CoarseInverse {
 public:
  explicit CoarseInverse(const CoarseMatrix& matrix);

  // To be called before any use, and whenever the matrix has changed.
  void update(double shift);
  // x = M^-1 b
  void apply(BlockMatrices& x, const BlockMatrices& b) const;

 private:
  const CoarseMatrix& matrix_;
  Buffer neighbours_;
  BlockMatrices inverse_;
};

}  // namespace invert
