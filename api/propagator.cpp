#include "api/propagator.hpp"

#include <fmt/format.h>

#include "api/implementation.hpp"
#include "io/propagator_file.hpp"
#include "measure/correlators.hpp"

namespace invert::api {

SourceField::SourceField(const GaugeField& gauge, const Source& source, std::uint64_t key) {
  check_source(source, gauge.get_lattice().get_decomposition().global);
  if (source.kind == Source::kField) throw UsageError("a source of the `kind` kField is made from a Propagator");
  if (source.kind == Source::kNoise ? source.rhs_count < 1 : source.rhs_count != kPropagatorRhsCount)
    throw UsageError(
        fmt::format("`rhs_count` is {}, but must be positive for noise and 12 for any other source", source.rhs_count));
  implementation_ =
      std::make_shared<Implementation>(gauge.get_lattice(), invert::SourceField(source, Access::get(gauge).field, key));
}

SourceField::SourceField(const Propagator& values)
    : implementation_(std::make_shared<Implementation>(
          Access::get(values).owner, invert::SourceField(Access::get(values).slices, Source::kField), values)) {}

Propagator::Propagator(const Lattice& lattice, bool on_host)
    : implementation_(std::make_shared<Implementation>(
          lattice, TimeSlicePropagator(Access::get(lattice).lattice, lattice.get_decomposition().local[kTime],
                                       on_host && Access::get(lattice).context.is_gpu() ? MemorySpace::kPinned
                                                                                        : MemorySpace::kDevice))) {}

std::vector<std::complex<double>> Propagator::read_time_slice(int t) const {
  const int slice_count = implementation_->owner.get_decomposition().local[kTime];
  if (t < 0 || t >= slice_count)
    throw std::out_of_range(fmt::format("`t` is {}, but this rank has {} time slices", t, slice_count));
  return implementation_->slices.read_slice(t);
}

std::uint64_t Propagator::load(const std::string& path, const std::string& dataset) {
  const TimeSlicePropagator& slices = implementation_->slices;
  return read_propagator(path, dataset, slices.get_lattice().get_geometry(),
                         slices.get_lattice().get_context().get_ranks(),
                         [&](int t, std::span<const std::complex<double>> values) { slices.write_slice(t, values); });
}

Contractions contract(const GaugeField& gauge, std::span<const Propagator> propagators, const Source& source,
                      const Measurements& measurements, bool antiperiodic_time) {
  check_source(source, gauge.get_lattice().get_decomposition().global);
  for (const GaussianSmearingParameters& sink : measurements.sinks) {
    if (sink != GaussianSmearingParameters{}) check_smearing(sink);
  }
  std::vector<const TimeSlicePropagator*> slices;
  for (const Propagator& propagator : propagators) {
    if (!is_same_lattice(Access::get(propagator).owner, gauge.get_lattice()))
      throw UsageError("`propagators` must be on the lattice of `gauge`");
    slices.push_back(&Access::get(propagator).slices);
  }
  if (slices.empty()) throw UsageError("`propagators` is empty");
  Contractions contractions =
      invert::contract(Access::get(gauge).field, slices, source, measurements, antiperiodic_time);
  check_finite(contractions);
  return contractions;
}

}  // namespace invert::api
