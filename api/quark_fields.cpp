#include "api/quark_fields.hpp"

#include <fmt/format.h>

#include "api/implementation.hpp"
#include "comms/text.hpp"
#include "measure/covariant_shift.hpp"
#include "measure/gaussian_smearing.hpp"

namespace invert::api {

SpinorField make_source(const Lattice& lattice, const Source& source, std::uint64_t key) {
  if (source.kind == Source::kGauss || source.kind == Source::kNoise)
    throw UsageError("`source` must be a point, wall or Z2 source; use smear_quarks or make_noise for the others");
  check_source(source, lattice.get_decomposition().global);
  SpinorField field(lattice, kPropagatorRhsCount);
  set_slice_source(Access::get(field).slices, source, key);
  return field;
}

SpinorField make_noise(const Lattice& lattice, NoiseKind kind, std::uint64_t key, int first_hit, int hit_count) {
  if (first_hit < 0) throw UsageError(fmt::format("`first_hit` is {}, but must not be negative", first_hit));
  SpinorField field(lattice, hit_count);
  set_noise(Access::get(field).slices, kind, key, first_hit);
  return field;
}

std::int64_t count_partitions(const Lattice& lattice, const Dilution& dilution) {
  const Coord& extent = lattice.get_decomposition().global;
  for (int mu = 0; mu < kDims; ++mu) {
    if (dilution.interlace[mu] >= 1 && dilution.interlace[mu] <= extent[mu]) continue;
    throw UsageError(fmt::format("`interlace` is {} in {}, but must be from 1 to {}", dilution.interlace[mu],
                                 get_axis_name(mu), extent[mu]));
  }
  return dilution.count_partitions();
}

SpinorField dilute(const SpinorField& noise, const Dilution& dilution, std::int64_t first_partition, int count) {
  const Lattice& lattice = noise.get_lattice();
  const TimeSlicePropagator& in = get_slices(noise, lattice, 1, "noise");
  const std::int64_t partition_count = count_partitions(lattice, dilution);
  if (first_partition < 0 || count > partition_count - first_partition)
    throw UsageError(
        fmt::format("cannot take {} partitions from number {} of {}", count, first_partition, partition_count));
  SpinorField partitions(lattice, count);
  set_diluted(Access::get(partitions).slices, in, dilution, first_partition);
  return partitions;
}

SpinorField select_time_slice(const SpinorField& field, int time) {
  const Lattice& lattice = field.get_lattice();
  check_time(lattice, time, "time");
  SpinorField selected(lattice, field.get_rhs_count());
  const TimeSlicePropagator& in = Access::get(field).slices;
  if (const int t = time - lattice.get_origin()[kTime]; t >= 0 && t < lattice.get_decomposition().local[kTime])
    Access::get(lattice).context.copy(Access::get(selected).slices[t].data, in[t].data, in.get_slice_bytes());
  return selected;
}

SpinorField smear_quarks(const GaugeField& gauge, const SpinorField& field, const GaussianSmearingParameters& smearing,
                         std::span<const int> times) {
  get_slices(field, gauge.get_lattice(), "field");
  check_smearing(smearing);
  for (const int time : times) check_time(gauge.get_lattice(), time, "times");
  SpinorField smeared(gauge.get_lattice(), field.get_rhs_count());
  smeared.copy_rhs(0, field, 0, field.get_rhs_count());
  GaussianSmearing(get_links(gauge)).smear(Access::get(smeared).slices, times, smearing);
  return smeared;
}

SpinorField shift(const GaugeField& gauge, const SpinorField& field, int mu, int step, double boundary_factor) {
  const TimeSlicePropagator& in = get_slices(field, gauge.get_lattice(), "field");
  if (mu < 0 || mu >= kDims) throw UsageError(fmt::format("`mu` is {}, but must be from 0 to 3", mu));
  if (step != 1 && step != -1) throw UsageError(fmt::format("`step` is {}, but must be 1 or -1", step));
  if (!std::isfinite(boundary_factor))
    throw UsageError(fmt::format("`boundary_factor` is {}, but must be finite", boundary_factor));
  SpinorField shifted(gauge.get_lattice(), field.get_rhs_count());
  shift_covariantly(Access::get(shifted).slices, in, get_links(gauge),
                    step > 0 ? get_forward_face(mu) : get_backward_face(mu), boundary_factor);
  return shifted;
}

}  // namespace invert::api
