#include "solver/time_slice_criterion.hpp"

#include <algorithm>
#include <cmath>

#include "lattice/tensor/number.hpp"

namespace invert {
namespace {

// Bounds on |r(t)| / |x(t)| and on its sum over t, in units of the tolerance. Together they keep the pion within 1e4
// tolerances; docs/conventions.md has the measurements. A refinement targets lower values.
constexpr double kMaxResidualRatio = 300;
constexpr double kMaxResidualRatioSum = 3000;
constexpr double kRefinementTargetRatio = 10;
constexpr double kRefinementTargetSum = 1000;
constexpr double kPionError = 1e4;
constexpr double kRoundingRatio = 1e-14;
constexpr double kMinRatio = 1e-15;

constexpr double kMinNorm2 = 1e-270;  // so that the norm of its residual does not underflow
constexpr int kMaxFailedRefinements = 3;

}  // namespace

// The residual of a slice counts in full where the solution is larger than here, and otherwise falls with it.
std::vector<double> estimate_relative_errors(std::span<const SliceNorm> slices) {
  std::vector<double> ratios;
  for (const SliceNorm& slice : slices)
    ratios.push_back(slice.solution > 0 ? std::max(kMinRatio, std::sqrt(slice.residual / slice.solution)) : 0);
  std::vector<double> errors;
  for (const SliceNorm& slice : slices) {
    double max_term = 0;
    double sum = 0;
    for (std::size_t t = 0; t < slices.size(); ++t) {
      const double term =
          slices[t].solution < slice.solution ? ratios[t] * slices[t].solution / slice.solution : ratios[t];
      max_term = std::max(max_term, term);
      sum += term;
    }
    errors.push_back(kPionError * std::max(max_term / kMaxResidualRatio, sum / kMaxResidualRatioSum));
  }
  return errors;
}

std::variant<Refinement, SolveStatus> TimeSliceCriterion::select_action(std::span<const SliceNorm> all_slices) {
  const std::size_t first = is_open_ ? 1 : 0;
  const std::span slices = all_slices.subspan(first, all_slices.size() - 2 * first);
  const auto is_zero = [](const SliceNorm& slice) { return slice.solution == 0 && slice.residual == 0; };
  if (is_open_ && std::ranges::all_of(slices, is_zero)) return SolveStatus::kConverged;
  const double min_ratio = tolerance_ > 0 ? kRoundingRatio : kMinRatio;
  const auto count = static_cast<double>(slices.size());
  const auto compute_ratio = [](const SliceNorm& slice) {
    return slice.solution > kMinNorm2 ? std::sqrt(slice.residual / slice.solution) : HUGE_VAL;
  };
  bool each_accepted = true;
  double sum = 0;
  for (const SliceNorm& slice : slices) {
    each_accepted = each_accepted && compute_ratio(slice) <= std::max(min_ratio, kMaxResidualRatio * tolerance_);
    sum += compute_ratio(slice);
  }
  if (each_accepted && sum <= std::max(count * min_ratio, kMaxResidualRatioSum * tolerance_))
    return SolveStatus::kConverged;

  const double target_ratio =
      std::max(min_ratio, std::min(kRefinementTargetRatio, kRefinementTargetSum / count) * tolerance_);
  Refinement next{.slices = std::vector<bool>(first)};
  double min_solution = std::numeric_limits<double>::infinity();
  for (const SliceNorm& slice : slices) {
    next.slices.push_back(!(compute_ratio(slice) <= target_ratio));
    if (!next.slices.back()) continue;
    next.residual += slice.residual;
    min_solution = std::min(min_solution, slice.solution);
  }
  next.slices.resize(all_slices.size());
  if (!(next.residual > kMinNorm2 * square(kRoundingRatio))) return SolveStatus::kUnderflow;
  if (next.residual < min_residual_ / 4) {
    min_residual_ = next.residual;
  } else if (++failure_count_ >= kMaxFailedRefinements) {
    return min_solution > kMinNorm2 ? SolveStatus::kStagnated : SolveStatus::kUnderflow;
  }
  // The target of one refinement is no lower than tolerance_, which the solve has already reached.
  const double needed = square(target_ratio) * min_solution / next.residual;
  next.target = std::clamp(needed, square(std::clamp(tolerance_, 1e-10, 1e-3)), 1e-2);
  return next;
}

}  // namespace invert
