#include "api/implementation.hpp"

#include <fmt/format.h>

namespace invert::api {

const invert::GaugeField& get_links(const GaugeField& gauge) {
  const invert::GaugeField& field = Access::get(gauge).field;
  if (field.get_version() == 0) throw UsageError("the links of `gauge` have not been set");
  return field;
}

void download_links(const GaugeField& gauge, std::span<std::complex<double>> links) {
  const invert::GaugeField& field = get_links(gauge);
  const Geometry& geometry = field.get_lattice().get_geometry();
  const std::size_t link_count = std::size_t{kDims} * geometry.get_slice_volume();
  const std::size_t size = link_count * Link::kSize * geometry.get_local_extent()[kTime];
  if (links.size() != size)
    throw UsageError(fmt::format("`links` has {} elements, but must have {}", links.size(), size));
  for (int t = 0; t < geometry.get_local_extent()[kTime]; ++t)
    field.download_time_slice(t, {reinterpret_cast<Link*>(links.data()) + t * link_count, link_count});
}

const TimeSlicePropagator& get_slices(const SpinorField& field, const Lattice& lattice, const char* name) {
  if (!is_same_lattice(field.get_lattice(), lattice)) throw UsageError(fmt::format("`{}` is on another lattice", name));
  return Access::get(field).slices;
}

const TimeSlicePropagator& get_slices(const SpinorField& field, const Lattice& lattice, int rhs_count,
                                      const char* name) {
  if (field.get_rhs_count() != rhs_count)
    throw UsageError(
        fmt::format("`{}` has {} right-hand sides, but must have {}", name, field.get_rhs_count(), rhs_count));
  return get_slices(field, lattice, name);
}

void check_time(const Lattice& lattice, int time, const char* name) {
  const int time_count = lattice.get_decomposition().global[kTime];
  if (time < 0 || time >= time_count)
    throw UsageError(fmt::format("`{}` is {}, but t runs from 0 to {}", name, time, time_count - 1));
}

}  // namespace invert::api
