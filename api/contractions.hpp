// Correlators with arbitrary spin structures, and sequential sources. measure/hadron.hpp gives the layout of the
// results. The contractions are collective and throw a CollectiveError if a result is not finite; the sources are
// local. api/context.hpp states the rules for both.
#pragma once

#include "api/spinor_field.hpp"
#include "measure/hadron.hpp"

namespace invert::api {

// left^+ gamma right for each of `gammas`, summed over the right-hand sides.
std::vector<std::complex<double>> contract_bilinears(const SpinorField& left, std::span<const SpinMatrix> gammas,
                                                     const SpinorField& right,
                                                     const CorrelatorProjection& projection = {});
// tr[sink first source^+ g5 second^+ g5] for each of `sinks`.
std::vector<std::complex<double>> contract_mesons(const SpinorField& first, const SpinorField& second,
                                                  std::span<const SpinMatrix> sinks, const SpinMatrix& source,
                                                  const CorrelatorProjection& projection = {});
std::vector<std::complex<double>> contract_baryon(const std::array<SpinorField, 3>& quarks, const Baryon& baryon = {},
                                                  const CorrelatorProjection& projection = {});
// tr[current propagator g5 sequential^+ g5] for each of `currents`, where `sequential` solves a sequential source. It
// is that source's two-point function with S(y, 0) replaced by S(y, x) current propagator(x, 0).
std::vector<std::complex<double>> contract_currents(const SpinorField& sequential, std::span<const SpinMatrix> currents,
                                                    const SpinorField& propagator,
                                                    const CorrelatorProjection& projection = {});

// For the first quark of the meson whose second propagator is `spectator`.
SpinorField make_meson_sequential_source(const SpinorField& spectator, const SpinMatrix& sink_gamma,
                                         const SpinMatrix& source_gamma, const SequentialSink& sink);
// The sum of the sources of those quarks whose index is in `lines`: {0, 2} for the u quarks of a proton, and {1} for d.
SpinorField make_baryon_sequential_source(const std::array<SpinorField, 3>& quarks, const Baryon& baryon,
                                          std::span<const int> lines, const SequentialSink& sink);

}  // namespace invert::api
