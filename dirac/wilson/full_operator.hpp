// The operator that WilsonParameters define, on all sites and in their normalisation. Collective throughout.
#pragma once

#include "dirac/wilson/dslash.hpp"
#include "lattice/linear_operator.hpp"

namespace invert {

class FullWilsonOperator final : public LinearOperator {
 public:
  // `matrix` must outlive the operator, and keep its mass.
  FullWilsonOperator(WilsonMatrix& matrix, LinkFormat format, int rhs_count);

  FieldDescriptor get_descriptor() const override { return descriptor_; }
  void apply(Field& out, const Field& in) override { multiply(out, in, false); }
  void apply_adjoint(Field& out, const Field& in) override;

 private:
  // With `is_flipped`, mu has the opposite sign.
  void multiply(Field& out, const Field& in, bool is_flipped);

  WilsonMatrix& matrix_;
  WilsonDslash dslash_;
  FieldDescriptor descriptor_;
};

}  // namespace invert
