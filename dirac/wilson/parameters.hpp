// The parameters of the Wilson operator, with its clover term and twisted mass. docs/conventions.md defines it.
#pragma once

#include <array>
#include <optional>

namespace invert {

enum class TimeBoundary {
  kAntiperiodic,
  kPeriodic,
  kDirichlet,  // no hop crosses the boundary
  kOpen,       // quarks vanish on the first and the last time slice
};

constexpr const char* to_string(TimeBoundary boundary) {
  return std::array{"anti-periodic", "periodic", "dirichlet", "open"}[static_cast<int>(boundary)];
}

// The parameters that may change between solves with one set-up.
struct QuarkMass {
  double kappa = 0;
  double mu = 0;

  auto operator<=>(const QuarkMass&) const = default;
};

struct WilsonParameters {
  double kappa = 0;                           // 1 / (8 + 2 mass), with any anisotropy
  double csw = 0;                             // zero for Wilson fermions
  std::optional<TimeBoundary> time_boundary;  // default: open if the links are, and otherwise antiperiodic
  bool mass_normalised = true;                // otherwise the operator is multiplied by 2 kappa
  double mu = 0;                              // the twisted mass
  double anisotropy = 1;
  double nu = 1;
  std::optional<double> csw_t;    // of the planes that contain time; default: csw
  std::array<double, 3> theta{};  // the phase of a path around the lattice in x, y and z, in radians
  double boundary_cf = 1;         // with open boundaries

  QuarkMass get_mass() const { return {kappa, mu}; }
  double get_csw_t() const { return csw_t.value_or(csw); }
  bool has_clover_term() const { return csw != 0 || get_csw_t() != 0; }
  // The factor of a spatial hop, relative to one in time.
  double get_spatial_weight() const { return nu / anisotropy; }
  // 1 / (2 (1 + 3 spatial weight + mass)): the factor of a hop in time if the diagonal is normalised to 1.
  double get_temporal_kappa() const { return kappa / (1 + 6 * kappa * (get_spatial_weight() - 1)); }
};

constexpr double convert_mass_to_kappa(double mass) { return 1 / (8 + 2 * mass); }
constexpr double convert_kappa_to_mass(double kappa) { return 0.5 / kappa - 4; }

// Each of these throws a UsageError that names the cause.

// The boundary `requested`, or its default. `has_open_links`: the time links of the last slice are zero.
TimeBoundary resolve_time_boundary(std::optional<TimeBoundary> requested, bool has_open_links);
// Checks the anisotropy, twists and boundary on a lattice of `slice_count` time slices.
void check_action(const WilsonParameters& parameters, int slice_count);
// Checks that quarks do not vanish on the time slice `t` of a source.
void check_source_time(int t, TimeBoundary boundary, int slice_count);

}  // namespace invert
