// The operations that GCR needs on vectors of one shape, without allocating. A Vector is a Field, or BlockMatrices in
// single precision with one column for each right-hand side and a multiple of four rows. Collective throughout.
#pragma once

#include <complex>

#include "lattice/dense/block_matrices.hpp"
#include "lattice/field.hpp"
#include "lattice/reduction.hpp"

namespace invert {

template <class Vector>
class VectorSpace {
 public:
  using Vectors = std::span<const Vector* const>;
  using Coefficients = std::vector<std::complex<double>>;  // [rhs][term]

  // For vectors like `prototype`, and sums of up to `max_term_count` of them. If `is_replicated`, every rank holds the
  // whole vector.
  VectorSpace(const Vector& prototype, int max_term_count, bool is_replicated = false);

  int get_rhs_count() const { return rhs_count_; }

  // <x_i, y>
  Coefficients compute_inner_products(Vectors x, const Vector& y);
  std::vector<double> compute_norm2(const Vector& x);
  // out = sum c_i x_i, or out += that. A Field `out` may have a higher precision than `x`.
  void combine(Vector& out, bool accumulates, Vectors x, const Coefficients& c) {
    launch(out, accumulates, x, c, nullptr);
  }
  // out += sum c_i x_i. Returns |out|^2.
  std::vector<double> update_and_compute_norm2(Vector& out, Vectors x, const Coefficients& c);
  // out = scale x, or out += that.
  void scale(Vector& out, bool accumulates, const Vector& x, std::span<const double> scale) {
    combine(out, accumulates, std::array{&x}, {scale.begin(), scale.end()});
  }

 private:
  void launch(Vector& out, bool accumulates, Vectors x, const Coefficients& c, Reduction* sums);
  std::vector<double> read_totals(Reduction& sums) const;

  Context& context_;
  int rhs_count_;
  int item_count_;
  bool is_replicated_;
  Buffer coefficients_;
  Reduction norms_;
  std::vector<Reduction> products_;  // for 1, 2, ... terms
};

}  // namespace invert
