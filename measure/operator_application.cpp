#include "measure/operator_application.hpp"

#include "measure/slice_kernels.hpp"
#include "measure/source_field.hpp"

namespace invert {

OperatorApplication::OperatorApplication(const GaugeField& gauge, const WilsonParameters& parameters)
    : matrix_(gauge, parameters),
      operator_(matrix_, {Precision::kDouble, kFullLink}, 1),
      input_(make_spinor_descriptor(gauge.get_lattice(), kAllSites, Precision::kDouble, 1)),
      output_(input_.get_descriptor()) {}

void OperatorApplication::apply(const TimeSlicePropagator& out, const TimeSlicePropagator& in) {
  const Geometry& geometry = matrix_.get_lattice().get_geometry();
  const SourceField source(in);
  for (int rhs = 0; rhs < in.get_rhs_count(); ++rhs) {
    source.fill(input_, rhs);
    operator_.apply(output_, input_);
    for (int t = 0; t < geometry.get_local_extent()[kTime]; ++t)
      matrix_.get_context().run(TransferSlice{geometry, t, output_.get_parity_views(), out[t].skip_rhs(rhs), false},
                                geometry.get_slice_volume());
  }
}

}  // namespace invert
