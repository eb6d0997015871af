#include "api/contractions.hpp"

#include <fmt/format.h>

#include "api/implementation.hpp"
#include "measure/correlators.hpp"
#include "measure/hadron_correlators.hpp"

namespace invert::api {
namespace {

void check_projection(const Lattice& lattice, const CorrelatorProjection& projection) {
  check_source({.position = projection.origin}, lattice.get_decomposition().global);
  if (projection.momenta.empty()) throw UsageError("`momenta` is empty");
}

void check_sink(const Lattice& lattice, const SequentialSink& sink) {
  check_source({.position = sink.origin}, lattice.get_decomposition().global);
  check_time(lattice, sink.time, "sink_time");
}

BaryonQuarks get_quark_slices(const std::array<SpinorField, 3>& quarks) {
  BaryonQuarks slices{};
  std::ranges::transform(quarks, slices.begin(), [&](const SpinorField& quark) {
    return &get_slices(quark, quarks[0].get_lattice(), kPropagatorRhsCount, "quarks");
  });
  return slices;
}

std::vector<std::complex<double>> require_finite(const char* name, std::vector<std::complex<double>> values) {
  Contractions contractions;
  contractions.correlators.push_back({name, {}, std::move(values)});
  check_finite(contractions);
  return std::move(contractions.correlators[0].values);
}

}  // namespace

std::vector<std::complex<double>> contract_bilinears(const SpinorField& left, std::span<const SpinMatrix> gammas,
                                                     const SpinorField& right, const CorrelatorProjection& projection) {
  check_projection(left.get_lattice(), projection);
  const TimeSlicePropagator& right_slices = get_slices(right, left.get_lattice(), left.get_rhs_count(), "right");
  return require_finite("bilinears",
                        invert::contract_bilinears(Access::get(left).slices, gammas, right_slices, projection));
}

std::vector<std::complex<double>> contract_mesons(const SpinorField& first, const SpinorField& second,
                                                  std::span<const SpinMatrix> sinks, const SpinMatrix& source,
                                                  const CorrelatorProjection& projection) {
  const Lattice& lattice = first.get_lattice();
  check_projection(lattice, projection);
  return require_finite("mesons", invert::contract_mesons(get_slices(first, lattice, kPropagatorRhsCount, "first"),
                                                          get_slices(second, lattice, kPropagatorRhsCount, "second"),
                                                          sinks, source, projection));
}

std::vector<std::complex<double>> contract_baryon(const std::array<SpinorField, 3>& quarks, const Baryon& baryon,
                                                  const CorrelatorProjection& projection) {
  check_projection(quarks[0].get_lattice(), projection);
  return require_finite("baryon", invert::contract_baryon(get_quark_slices(quarks), baryon, projection));
}

std::vector<std::complex<double>> contract_currents(const SpinorField& sequential, std::span<const SpinMatrix> currents,
                                                    const SpinorField& propagator,
                                                    const CorrelatorProjection& projection) {
  const Lattice& lattice = sequential.get_lattice();
  check_projection(lattice, projection);
  return require_finite(
      "currents", invert::contract_mesons(get_slices(propagator, lattice, kPropagatorRhsCount, "propagator"),
                                          get_slices(sequential, lattice, kPropagatorRhsCount, "sequential"), currents,
                                          make_gamma(0), projection));
}

SpinorField make_meson_sequential_source(const SpinorField& spectator, const SpinMatrix& sink_gamma,
                                         const SpinMatrix& source_gamma, const SequentialSink& sink) {
  const Lattice& lattice = spectator.get_lattice();
  check_sink(lattice, sink);
  SpinorField source(lattice, kPropagatorRhsCount);
  set_meson_sequential_source(Access::get(source).slices,
                              get_slices(spectator, lattice, kPropagatorRhsCount, "spectator"), sink_gamma,
                              source_gamma, sink);
  return source;
}

SpinorField make_baryon_sequential_source(const std::array<SpinorField, 3>& quarks, const Baryon& baryon,
                                          std::span<const int> lines, const SequentialSink& sink) {
  const Lattice& lattice = quarks[0].get_lattice();
  check_sink(lattice, sink);
  if (lines.empty() || std::ranges::min(lines) < 0 || std::ranges::max(lines) > 2)
    throw UsageError("`lines` must list one or more indices of `quarks`, from 0 to 2");
  SpinorField source(lattice, kPropagatorRhsCount);
  set_baryon_sequential_source(Access::get(source).slices, get_quark_slices(quarks), baryon, lines, sink);
  return source;
}

}  // namespace invert::api
