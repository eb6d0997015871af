// Decides when to replace the iterated residual by the true one, and selects the action after that. Norms are squared.
#pragma once

#include "solver/report.hpp"

namespace invert {

// The accuracy limits of iterations in one precision.
struct PrecisionLimits {
  double delta;               // the default decrease of |r| between reliable updates
  double short_cycle_delta;   // the same in a short cycle, whose few iterations leave little rounding
  double floor;               // a decrease of |r| beyond this, without an update, is only rounding
  double min_singular_value;  // a singular value below this is zero
};

constexpr PrecisionLimits get_precision_limits(Precision precision) {
  switch (precision) {
    case Precision::kHalf:
      return {0.1, 0.005, 1e-4, 2e-4};
    case Precision::kSingle:
      return {1e-3, 1e-3, 1e-6, 1e-6};
    default:
      return {1e-8, 1e-8, 1e-15, 1e-11};
  }
}

// The state of one right-hand side at a reliable update.
struct ResidualSample {
  double true_residual;
  double iterated_residual;
  int iterations;
  bool must_restart;  // the iterations cannot continue in their Krylov space
  bool is_singular;   // they have met a zero singular value
  bool may_stagnate;  // a plateau may be due to the method
};

enum class UpdateAction {
  kContinue,
  kRestart,   // begin a new Krylov space from the true residual
  kEscalate,  // restart in the next higher precision
  kFinished,
};

// The policy and state of one right-hand side during a solve.
class ReliableUpdatePolicy {
 public:
  ReliableUpdatePolicy(double target_norm2, int iteration_limit)
      : target_norm2_(target_norm2), iteration_limit_(iteration_limit) {}

  // `max_norm2` is the largest iterated residual since the last update.
  bool needs_update(double residual, double max_norm2, int iterations, double delta) const;
  bool is_cycle_short(int iterations) const;
  UpdateAction select_action(const ResidualSample& sample, bool can_escalate);

  bool is_finished() const { return status_.has_value(); }
  SolveStatus get_status() const { return status_.value_or(SolveStatus::kCancelled); }
  double get_target() const { return target_norm2_; }

 private:
  UpdateAction finish(SolveStatus status);

  double target_norm2_;
  int iteration_limit_;
  std::optional<SolveStatus> status_;
  std::optional<double> reference_norm2_;  // the true residual when it last made progress
  int reference_iterations_ = 0;
  int update_iterations_ = 0;
  int failed_restart_count_ = 0;  // restarts since then
};

}  // namespace invert
