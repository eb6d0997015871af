#include "dirac/wilson/parameters.hpp"

#include <fmt/format.h>

#include <cmath>

#include "runtime/error.hpp"

namespace invert {

TimeBoundary resolve_time_boundary(std::optional<TimeBoundary> requested, bool has_open_links) {
  const TimeBoundary boundary = requested.value_or(has_open_links ? TimeBoundary::kOpen : TimeBoundary::kAntiperiodic);
  if (!has_open_links || boundary == TimeBoundary::kOpen || boundary == TimeBoundary::kDirichlet) return boundary;
  throw UsageError(
      fmt::format("`time_boundary` is {}, but must be open or dirichlet: the gauge field has open boundaries, since "
                  "the time links of its last slice are zero",
                  to_string(boundary)));
}

void check_action(const WilsonParameters& parameters, int slice_count) {
  const auto require = [](bool condition, const char* name, double value, const char* expected) {
    if (!condition || !std::isfinite(value))
      throw UsageError(fmt::format("`{}` is {}, but must be {}", name, value, expected));
  };
  require(parameters.anisotropy > 0, "anisotropy", parameters.anisotropy, "positive and finite");
  require(parameters.nu > 0, "nu", parameters.nu, "positive and finite");
  require(true, "mu", parameters.mu, "finite");
  require(true, "csw_t", parameters.csw_t.value_or(0), "finite");
  for (const double theta : parameters.theta) require(true, "theta", theta, "finite");
  require(true, "boundary_cf", parameters.boundary_cf, "finite");

  const bool is_open = parameters.time_boundary == TimeBoundary::kOpen;
  require(is_open || parameters.boundary_cf == 1, "boundary_cf", parameters.boundary_cf,
          "1 unless `time_boundary` is open");
  if (is_open && slice_count < 4) {
    throw UsageError(
        fmt::format("`time_boundary` open needs at least 4 time slices, but the lattice has {}", slice_count));
  }
  if (const double kappa = parameters.get_temporal_kappa(); kappa < 0 || std::isinf(kappa)) {
    throw UsageError(fmt::format(
        "the mass is {:.10g}, but must be above -1 - 3 `nu` / `anisotropy` = {:.10g}, where the diagonal vanishes",
        convert_kappa_to_mass(parameters.kappa), -1 - 3 * parameters.get_spatial_weight()));
  }
}

void check_source_time(int t, TimeBoundary boundary, int slice_count) {
  if (boundary != TimeBoundary::kOpen || (t > 0 && t < slice_count - 1)) return;
  throw UsageError(
      fmt::format("the source lies at t = {}, where quarks vanish with open boundaries; t must be from 1 to {}", t,
                  slice_count - 2));
}

}  // namespace invert
