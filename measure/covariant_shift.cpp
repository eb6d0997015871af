#include "measure/covariant_shift.hpp"

#include "measure/field_algebra.hpp"
#include "measure/shift_kernels.hpp"

namespace invert {

void shift_covariantly(const TimeSlicePropagator& out, const TimeSlicePropagator& in, const GaugeField& gauge, int face,
                       double boundary_factor) {
  Context& context = gauge.get_context();
  const Geometry& geometry = gauge.get_lattice().get_geometry();
  const int mu = get_face_dimension(face);
  const int face_site_count = geometry.get_volume() / geometry.get_local_extent()[mu];
  std::optional<StencilSchedule> schedule;
  if (geometry.is_partitioned(mu)) {
    FaceBytes bytes{};
    bytes[face] = bytes[get_opposite_face(face)] = face_site_count * sizeof(Spinor<double>);
    schedule.emplace(context, bytes, 1);
  }
  for (int rhs = 0; rhs < in.get_rhs_count(); ++rhs) {
    const ShiftSpinors kernel{gauge.get_view(), face, geometry.is_at_global_edge(face) ? boundary_factor : 1,
                              get_rhs_slices(out, rhs), get_rhs_slices(in, rhs)};
    if (schedule) {
      schedule->run(PackShiftedFace{geometry, face, kernel.in}, kernel,
                    {.pack_site_count = face_site_count, .boundary = {geometry.get_volume()}});
    } else {
      context.run(kernel, geometry.get_volume());
    }
  }
  context.synchronize();  // the kernels read the buffers of `schedule`
}

}  // namespace invert
