// The dslash of dslash_kernel.hpp across all ranks. Collective throughout.
#pragma once

#include "dirac/wilson/dslash_kernel.hpp"
#include "dirac/wilson/wilson_matrix.hpp"

namespace invert {

class WilsonDslash {
 public:
  // For spinor fields on one parity, with the precision of `format` and `rhs_count` right-hand sides.
  WilsonDslash(WilsonMatrix& matrix, LinkFormat format, int rhs_count, const StencilStages& stages = {});

  // From `in` to the sites of `parity`. The sums of `epilogue` are added to `sums`, if given. `pending` is finished
  // meanwhile, so this application must not depend on it.
  void apply(int parity, const FieldView& in, const DslashEpilogue& epilogue, Reduction* sums = nullptr,
             const PendingReduction& pending = {});

  bool is_capturable() const { return schedule_.is_capturable(); }

 private:
  std::array<const Stencil*, 2> stencils_;
  StencilSchedule schedule_;
  std::array<WilsonDslashKernel, 2> kernels_{};  // with the arguments that do not change
  bool exceeds_cache_;                           // of one field
};

}  // namespace invert
