// The criteria by which a solve on all ranks agrees with the one-rank solve.
#pragma once

#include <complex>
#include <span>

#include "app/report/self_test_results.hpp"

namespace invert {

// |actual - expected| / |expected|, or infinity if that is not finite. The sizes must be equal.
double compute_deviation(std::span<const std::complex<double>> actual, std::span<const std::complex<double>> expected);

// The first criterion that `solve` violates, if any.
std::optional<std::string> find_disagreement(const SolveSummary& solve, const Deviation& deviation,
                                             const SolveSummary& reference);

}  // namespace invert
