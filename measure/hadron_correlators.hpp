// Correlators with arbitrary spin structures (hadron.hpp) of spinor fields (field_algebra.hpp), and their sequential
// sources.
//
// A two-point function at one sink time is linear in each propagator S: it is the sum of conj(Y) S over all components
// and sites. The sequential source of that quark is g5 Y g5. With its solution X, the function in which a current J is
// inserted into that quark is tr[J S g5 X^+ g5], the meson of S and X with J at the sink and 1 at the source.
//
// The contractions are collective. The sources are local, and are written to an `out` that is zero before.
#pragma once

#include "measure/hadron.hpp"
#include "measure/time_slice_propagator.hpp"

namespace invert {

using BaryonQuarks = std::array<const TimeSlicePropagator*, 3>;

// left^+ gamma right, summed over the right-hand sides.
std::vector<std::complex<double>> contract_bilinears(const TimeSlicePropagator& left,
                                                     std::span<const SpinMatrix> gammas,
                                                     const TimeSlicePropagator& right,
                                                     const CorrelatorProjection& projection);
// tr[sink first source^+ g5 second^+ g5]
std::vector<std::complex<double>> contract_mesons(const TimeSlicePropagator& first, const TimeSlicePropagator& second,
                                                  std::span<const SpinMatrix> sinks, const SpinMatrix& source,
                                                  const CorrelatorProjection& projection);
std::vector<std::complex<double>> contract_baryon(const BaryonQuarks& quarks, const Baryon& baryon,
                                                  const CorrelatorProjection& projection);

// For the first quark of the meson whose second propagator is `spectator`.
void set_meson_sequential_source(const TimeSlicePropagator& out, const TimeSlicePropagator& spectator,
                                 const SpinMatrix& sink_gamma, const SpinMatrix& source_gamma,
                                 const SequentialSink& sink);
// The sum of the sources of those quarks whose index, from 0 to 2, is in `lines`.
void set_baryon_sequential_source(const TimeSlicePropagator& out, const BaryonQuarks& quarks, const Baryon& baryon,
                                  std::span<const int> lines, const SequentialSink& sink);

}  // namespace invert
