#include "solver/krylov/reliable_updates.hpp"

#include <algorithm>
#include <cmath>

namespace invert {
namespace {

constexpr double kSignificantNorm2Ratio = 4;  // a factor of two in |r|
constexpr int kMaxFailedRestarts = 3;
constexpr int kShortCycleLength = 40;
constexpr int kMaxCycleLength = 256;  // forces an update on a plateau
constexpr int kMinStagnationIterations = 1000;

}  // namespace

bool ReliableUpdatePolicy::needs_update(double residual, double max_norm2, int iterations, double delta) const {
  return residual < delta * delta * max_norm2 || iterations - update_iterations_ >= kMaxCycleLength;
}

bool ReliableUpdatePolicy::is_cycle_short(int iterations) const {
  return iterations - update_iterations_ < kShortCycleLength;
}

UpdateAction ReliableUpdatePolicy::finish(SolveStatus status) {
  status_ = status;
  return UpdateAction::kFinished;
}

UpdateAction ReliableUpdatePolicy::select_action(const ResidualSample& sample, bool can_escalate) {
  update_iterations_ = sample.iterations;
  const bool finite = std::isfinite(sample.true_residual);
  if (finite && sample.true_residual <= target_norm2_) return finish(SolveStatus::kConverged);
  if (sample.iterations >= iteration_limit_) return finish(SolveStatus::kMaxIterations);

  const bool progressed = !reference_norm2_ || sample.true_residual < *reference_norm2_ / kSignificantNorm2Ratio;
  const bool on_plateau =
      !progressed && sample.iterations - reference_iterations_ >= kMaxCycleLength * (failed_restart_count_ + 1);
  const bool restarts = !reference_norm2_ || sample.must_restart ||
                        sample.true_residual > kSignificantNorm2Ratio * sample.iterated_residual ||
                        (sample.may_stagnate && on_plateau);
  if (progressed) {
    reference_norm2_ = sample.true_residual;
    reference_iterations_ = sample.iterations;
    failed_restart_count_ = 0;
  } else if (restarts) {
    ++failed_restart_count_;
  }

  // A plateau longer than all progress before it may be due to the matrix, so it escalates but never ends the solve.
  const bool stagnant =
      sample.iterations - reference_iterations_ > std::max(kMinStagnationIterations, reference_iterations_);
  const bool is_singular = sample.is_singular || !finite;
  const bool restarts_exhausted = failed_restart_count_ >= kMaxFailedRestarts;
  if (can_escalate && (is_singular || restarts_exhausted || stagnant)) {
    reference_iterations_ = sample.iterations;
    failed_restart_count_ = 0;
    return UpdateAction::kEscalate;
  }
  if (is_singular) return finish(SolveStatus::kSingular);
  if (restarts_exhausted) return finish(SolveStatus::kStagnated);
  return restarts ? UpdateAction::kRestart : UpdateAction::kContinue;
}

}  // namespace invert
