#include "lattice/linear_operator.hpp"

namespace invert {

void LinearOperator::apply_fused(const Field& in, const VectorUpdate& update, Reduction* sums,
                                 const PendingReduction& pending, bool is_adjoint) {
  pending.finish();
  if (!unfused_result_) unfused_result_.emplace(get_descriptor());
  is_adjoint ? apply_adjoint(*unfused_result_, in) : apply(*unfused_result_, in);
  in.get_descriptor().dispatch_parts([&]<int Size>(PartLayout<Size> parts) {
    const UpdateVector<Size> kernel{{parts, in.get_precision()}, in.get_view(), unfused_result_->get_view(), update};
    sums != nullptr ? sums->add(kernel, in.get_site_count())
                    : in.get_context().run(kernel, in.get_site_count(), in.get_rhs_count());
  });
}

}  // namespace invert
