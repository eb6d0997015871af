#include "measure/results.hpp"

#include <algorithm>

#include "dirac/algebra/spinor.hpp"

namespace invert {

std::int64_t PropagatorReport::get_total_iterations() const {
  std::int64_t total = 0;
  for (const RhsReport& rhs : solve.rhs) total += rhs.iterations;
  return total;
}

const RankTimings& PropagatorReport::get_slowest_rank() const {
  return *std::ranges::max_element(timings, {}, &RankTimings::total_seconds);
}

// A smeared sink suppresses high momenta on any field, and their error with them. So a point sink decides if there is
// one, with a threshold above the error at the default tolerance.
bool Contractions::has_suppressed_pion(std::size_t propagator, const std::vector<GaussianSmearingParameters>& sinks,
                                       std::span<const double> relative_error) const {
  constexpr double kPointThreshold = 1e-5;
  constexpr int kMinSliceCount = 3;
  const Correlator& mesons = correlators.front();
  const std::size_t masses = mesons.shape[1];
  const std::size_t momenta = mesons.shape[4];
  const std::size_t nt = mesons.shape[5];
  const bool has_point_sink = std::ranges::contains(sinks, GaussianSmearingParameters{});
  for (std::size_t sink = 0; sink < sinks.size(); ++sink) {
    if (has_point_sink && sinks[sink] != GaussianSmearingParameters{}) continue;
    const std::size_t row = sink * masses + propagator;
    for (std::size_t p = 0; p < momenta; ++p) {
      const auto* pion =
          &mesons.values[(((row * masses + propagator) * kGammaStructures + kGamma5) * momenta + p) * nt];
      for (std::size_t t = 0, slice_count = 0; t < nt; ++t) {
        const double threshold =
            has_point_sink || relative_error.empty() ? kPointThreshold : std::min(kPointThreshold, relative_error[t]);
        slice_count = std::abs(pion[t]) < threshold * pion_at_rest[row * nt + t] ? slice_count + 1 : 0;
        if (slice_count == kMinSliceCount) return true;
      }
    }
  }
  return false;
}

}  // namespace invert
