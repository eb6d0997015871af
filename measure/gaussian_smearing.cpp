#include "measure/gaussian_smearing.hpp"

#include "measure/smearing_kernels.hpp"

namespace invert {
namespace {

constexpr int kSpatialDimensionMask = 0b0111;

Coord get_slice_extent(const Lattice& lattice) {
  Coord extent = lattice.get_geometry().get_local_extent();
  extent[kTime] = 1;
  return extent;
}

}  // namespace

GaussianSmearing::GaussianSmearing(const GaugeField& gauge)
    : gauge_(gauge),
      slice_lattice_(gauge.get_context(), get_slice_extent(gauge.get_lattice()), SiteOrder::kLexicographic,
                     kSpatialDimensionMask),
      stencil_(slice_lattice_.get_stencil(kAllSites, Precision::kDouble)),
      schedule_(gauge.get_context(), stencil_.get_halo_bytes(sizeof(Spinor<double>)), kPropagatorRhsCount),
      links_(gauge.get_context().allocate_zeroed(sizeof(Link) * kSpatialFaces *
                                                 pad_site_count(slice_lattice_.get_geometry().get_volume()))),
      workspace_(slice_lattice_, 1) {}

void GaussianSmearing::smear(const FieldView& slice, int t, const GaussianSmearingParameters& parameters) {
  if (parameters.steps == 0) return;
  const Context& context = gauge_.get_context();
  context.run(StoreSliceLinks{gauge_.get_view(), t, links_.get()}, slice_lattice_.get_geometry().get_volume(),
              kSpatialFaces);
  SmearSlice kernel{stencil_.get_neighbour_tables(), links_.get(),
                    parameters.width * parameters.width / (4 * parameters.steps), slice, workspace_[0]};
  for (int step = 0; step < parameters.steps; ++step) {
    const PackFaces<kSpinColours> pack{
        {}, Precision::kDouble, stencil_.get_halo_sources(), stencil_.get_halo_starts(), kernel.in};
    schedule_.run(pack, kernel, stencil_.get_sites());
    std::swap(kernel.in, kernel.out);
  }
  if (kernel.in.data != slice.data) context.copy(slice.data, kernel.in.data, workspace_.get_slice_bytes());
}

// All ranks smear the same local times, and those that do not hold a requested slice discard the result.
void GaussianSmearing::smear(const TimeSlicePropagator& field, std::span<const int> times,
                             const GaussianSmearingParameters& parameters) {
  const Context& context = gauge_.get_context();
  const Geometry& geometry = gauge_.get_lattice().get_geometry();
  const int local_time_count = geometry.get_local_extent()[kTime];
  const TimeSlicePropagator batch(slice_lattice_, 1);
  for (int t = 0; t < local_time_count; ++t) {
    if (std::ranges::none_of(times, [&](int time) { return time % local_time_count == t; })) continue;
    for (int first = 0; first < field.get_rhs_count(); first += kPropagatorRhsCount) {
      const std::size_t bytes = std::min(kPropagatorRhsCount, field.get_rhs_count() - first) * field[t].rhs_bytes;
      context.copy(batch[0].data, field[t][first].data, bytes);
      smear(batch[0], t, parameters);
      if (std::ranges::contains(times, geometry.get_origin()[kTime] + t))
        context.copy(field[t][first].data, batch[0].data, bytes);
    }
  }
  context.synchronize();
}

}  // namespace invert
