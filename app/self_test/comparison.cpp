#include "app/self_test/comparison.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

namespace invert {
namespace {

constexpr double kMaxDeviation = 1e-10;
// Rounding moves the reliable updates, and a solve can end only at one of them.
constexpr int kMaxExtraIterations = 32;

}  // namespace

double compute_deviation(std::span<const std::complex<double>> actual, std::span<const std::complex<double>> expected) {
  double difference_norm2 = 0;
  double expected_norm2 = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    difference_norm2 += std::norm(actual[i] - expected[i]);
    expected_norm2 += std::norm(expected[i]);
  }
  const double deviation = std::sqrt(difference_norm2 / expected_norm2);
  return std::isfinite(deviation) ? deviation : std::numeric_limits<double>::infinity();
}

// Reliable updates correct errors in the halos of the iterations, so those show only in the last two criteria.
std::optional<std::string> find_disagreement(const SolveSummary& solve, const Deviation& deviation,
                                             const SolveSummary& reference) {
  if (!std::isfinite(deviation.value))
    return fmt::format("the solution holds a NaN or an infinity on rank {}", deviation.rank);
  if (deviation.value > kMaxDeviation)
    return fmt::format("the solution deviates from the one-rank solution by {:.1e} on rank {}; the limit is {:.0e}",
                       deviation.value, deviation.rank, kMaxDeviation);
  if (!solve.is_converged) return fmt::format("the solve did not converge in {} iterations", solve.iterations);
  if (solve.final_precision != reference.final_precision)
    return fmt::format("the iterations ended in {} precision, but in {} on one rank", to_string(solve.final_precision),
                       to_string(reference.final_precision));
  if (solve.iterations > reference.iterations + kMaxExtraIterations)
    return fmt::format("the solve took {} iterations, but {} on one rank; the limit is {}", solve.iterations,
                       reference.iterations, reference.iterations + kMaxExtraIterations);
  return std::nullopt;
}

}  // namespace invert
