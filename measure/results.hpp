// The reports of propagator solves, and the correlators contracted from them. docs/conventions.md defines the channels.
// Read by nvcc: C++20 only.
#pragma once

#include <array>
#include <complex>
#include <optional>
#include <span>

#include "lattice/comm_statistics.hpp"
#include "measure/source.hpp"
#include "solver/report.hpp"

namespace invert {

// The time that a solve took on one rank.
struct RankTimings {
  double total_seconds = 0;
  CommStatistics statistics;

  // Waits that were not overlapped with computation.
  double get_halo_seconds() const { return 1e-9 * static_cast<double>(statistics.halo_wait_ns); }
  double get_allreduce_seconds() const {
    return 1e-9 * static_cast<double>(statistics.iteration_sums.wait_ns + statistics.blocking_sums.wait_ns);
  }
  double get_compute_seconds() const { return total_seconds - get_halo_seconds() - get_allreduce_seconds(); }
};

struct PropagatorReport {
  SolveReport solve;
  std::vector<RankTimings> timings;  // indexed by rank
  std::optional<Spectrum> spectrum;
  // Indexed by t from the source. Empty for a noise source, and unless all right-hand sides converged.
  std::vector<double> pion;
  std::vector<double> relative_error;  // a bound for each slice of `pion`

  std::int64_t get_total_iterations() const;
  const RankTimings& get_slowest_rank() const;
};

using Momentum = std::array<int, 3>;  // in units of 2 pi / extent

struct Measurements {
  std::vector<GaussianSmearingParameters> sinks;
  std::vector<Momentum> momenta;
};

// The channels [first, first + count) of a contraction form one correlator.
struct ChannelGroup {
  const char* name;
  int first;
  int count;
};

constexpr int kChannels = 26;
constexpr std::array<ChannelGroup, 4> kChannelGroups{
    {{"mesons", 0, 16}, {"axial_pseudoscalar", 16, 4}, {"pseudoscalar_axial", 20, 4}, {"nucleon", 24, 2}}};

// Indexed [sink][first propagator][second propagator][channel][momentum][t], with t counted from the source.
struct Correlator {
  const char* name;
  std::vector<std::size_t> shape;
  std::vector<std::complex<double>> values;
};

struct Contractions {
  std::vector<Correlator> correlators;  // in the order of kChannelGroups
  // The pion of equal masses at rest, indexed [sink][propagator][t]. It bounds every meson of that sink and mass.
  std::vector<double> pion_at_rest;

  // Whether, at some momentum, the pion of `propagator` is so far below that at rest on consecutive slices that the
  // solver's error may dominate it. The noise of a thermalised field keeps it far above that. `relative_error` is
  // empty if it is unknown.
  bool has_suppressed_pion(std::size_t propagator, const std::vector<GaussianSmearingParameters>& sinks,
                           std::span<const double> relative_error) const;
};

}  // namespace invert
