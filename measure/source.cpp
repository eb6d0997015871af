#include "measure/source.hpp"

#include <fmt/format.h>

#include <cmath>

#include "comms/text.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

constexpr int kMaxSmearingSteps = 10000;
constexpr double kMaxAmplification = 10;

// The factor on the highest mode of the Laplacian, whose eigenvalue is -12.
double compute_amplification(double width, int steps) {
  return std::pow(std::abs(3 * width * width / steps - 1), steps);
}

}  // namespace

void check_smearing(const GaussianSmearingParameters& smearing) {
  const auto [width, steps] = smearing;
  if (!(width > 0 && width < 1e3) || steps < 1 || steps > kMaxSmearingSteps) {
    throw UsageError(
        fmt::format("smearing needs a width above 0 and below 1000, and 1 to {} steps, but has width {} and {} steps",
                    kMaxSmearingSteps, width, steps));
  }
  int min_steps = steps;
  while (compute_amplification(width, min_steps) > kMaxAmplification) ++min_steps;
  if (min_steps == steps) return;
  throw UsageError(fmt::format(
      "smearing with {} steps amplifies the highest mode more than tenfold; width {} needs at least {} steps{}", steps,
      width, min_steps, min_steps > kMaxSmearingSteps ? fmt::format(", and the limit is {}", kMaxSmearingSteps) : ""));
}

void check_source(const Source& source, const Coord& lattice) {
  for (int mu = 0; mu < kDims; ++mu) {
    if (source.position[mu] >= 0 && source.position[mu] < lattice[mu]) continue;
    throw UsageError(fmt::format("the source position {} lies outside the lattice {}: {} runs from 0 to {}",
                                 format_site(source.position), format_extent(lattice), get_axis_name(mu),
                                 lattice[mu] - 1));
  }
  if (source.kind == Source::kGauss) check_smearing(source.smearing);
}

}  // namespace invert
