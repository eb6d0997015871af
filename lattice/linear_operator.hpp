// The interface through which a solver applies a square matrix A. Applying it is collective.
#pragma once

#include <optional>

#include "lattice/blas.hpp"
#include "lattice/reduction.hpp"

namespace invert {

class LinearOperator {
 public:
  LinearOperator() = default;
  LinearOperator(const LinearOperator&) = delete;
  LinearOperator& operator=(const LinearOperator&) = delete;
  virtual ~LinearOperator() = default;

  // Of the fields that it reads and writes.
  virtual FieldDescriptor get_descriptor() const = 0;

  // out = A in and out = A^+ in, for distinct fields.
  virtual void apply(Field& out, const Field& in) = 0;
  virtual void apply_adjoint(Field& out, const Field& in) = 0;

  // Applies A, or A^+ if `is_adjoint`, followed by `update`, whose sums are added to `sums` if given. `pending` is
  // finished before the update starts, so the weights may depend on it. The default takes an extra kernel and field;
  // an operator overrides it to fuse the update and to overlap `pending`.
  virtual void apply_fused(const Field& in, const VectorUpdate& update, Reduction* sums,
                           const PendingReduction& pending, bool is_adjoint);

  // Whether Context::capture_graph can capture apply_fused(), which the default one forbids.
  virtual bool is_capturable(bool /*is_adjoint*/) const { return false; }

 private:
  std::optional<Field> unfused_result_;
};

// The P of an operator B = P A, which stands in for A in the iterations of a solver.
class LeftPreconditioner {
 public:
  virtual ~LeftPreconditioner() = default;

  // The cost of B, in applications of A.
  virtual int get_degree() const = 0;
  // out = scale P in, where `active`. `in` may have a higher precision than B.
  virtual void precondition(Field& out, const Field& in, std::span<const double> scale, PerRhs<const int> active) = 0;
};

}  // namespace invert
