#include "solver/krylov/mixed_precision_solver.hpp"

#include <algorithm>
#include <cmath>

namespace invert {
namespace {

// The smoothed residual is an estimate. A slightly lower target nearly always saves another reliable update.
constexpr double kTargetSafetyFactor = 0.9;
constexpr int kMaxRoundsPerDownload = 4;

}  // namespace

MixedPrecisionSolver::MixedPrecisionSolver(LinearOperator& matrix, std::vector<KrylovFactory> methods,
                                           std::optional<double> reliable_delta)
    : matrix_(matrix),
      factories_(std::move(methods)),
      reliable_delta_(reliable_delta),
      rhs_count_(matrix.get_descriptor().rhs_count),
      true_residual_(matrix.get_descriptor()),
      norms_(true_residual_.get_context(), true_residual_.get_site_count(), rhs_count_),
      method_(factories_.at(0)()) {
  while (true_residual_.get_context().is_estimating() && can_escalate()) escalate();
}

void MixedPrecisionSolver::escalate() {
  std::vector<ConvergenceState> states(rhs_count_);
  for (int rhs = 0; rhs < rhs_count_; ++rhs) states[rhs] = get_convergence(rhs);
  method_.reset();
  method_ = factories_[++method_index_]();
  for (int rhs = 0; rhs < rhs_count_; ++rhs) get_convergence(rhs) = states[rhs];
}

double MixedPrecisionSolver::get_delta(int rhs) const {
  const KrylovTraits traits = method_->get_traits();
  const PrecisionLimits limits = get_precision_limits(traits.precision);
  const bool is_short = policies_[rhs].is_cycle_short(get_convergence(rhs).iterations);
  return reliable_delta_.value_or(
      std::min(is_short ? limits.short_cycle_delta : limits.delta, traits.max_reliable_delta));
}

SolveReport MixedPrecisionSolver::solve(Field& x, const Field& b, const StoppingCriterion& criterion) {
  check_arguments(x, b, criterion);
  x.clear();
  true_norm2_ = source_norm2_ = compute_norm2(b, norms_);
  policies_.clear();
  for (int rhs = 0; rhs < rhs_count_; ++rhs) {
    policies_.emplace_back(criterion[rhs].get_target_norm2(source_norm2_[rhs]), criterion[rhs].max_iterations);
    get_convergence(rhs) = {.iteration_limit = criterion[rhs].max_iterations, .residual_scale = 1};
  }

  SolveReport report;
  while (run_reliable_update(x, report.reliable_updates == 0 ? b : true_residual_) &&
         (!criterion.on_progress || criterion.on_progress(estimate_progress()))) {
    x.get_context().get_executor().run_in_parallel_region([this] { iterate_until_update(); });
    method_->end_cycle(x, find_halted());
    compute_true_residual(x, b);
    ++report.reliable_updates;
  }
  for (int rhs = 0; rhs < rhs_count_; ++rhs)
    report.rhs.push_back({policies_[rhs].get_status(), get_convergence(rhs).iterations,
                          true_norm2_[rhs] == 0 ? 0 : std::sqrt(true_norm2_[rhs] / source_norm2_[rhs])});
  report.final_method = method_->get_traits().method;
  report.final_precision = method_->get_traits().precision;
  return report;
}

// The fraction of the way to the target, on a logarithmic scale, for the slowest right-hand side.
double MixedPrecisionSolver::estimate_progress() const {
  double fraction = 1;
  for (int rhs = 0; rhs < rhs_count_; ++rhs) {
    if (policies_[rhs].is_finished()) continue;
    fraction = std::min(fraction, std::log(true_norm2_[rhs] / source_norm2_[rhs]) /
                                      std::log(policies_[rhs].get_target() / source_norm2_[rhs]));
  }
  return std::max(0.0, fraction);
}

void MixedPrecisionSolver::iterate_until_update() {
  while (const int round_count = estimate_rounds_until_update()) {
    for (int round = 0; round < round_count; ++round) method_->run_round();
    method_->download_state();
  }
}

// Zero if an update is due. Otherwise extrapolates the mean rate so far, so that the host need not check every round.
int MixedPrecisionSolver::estimate_rounds_until_update() const {
  int round_count = 0;
  for (int rhs = 0; rhs < rhs_count_; ++rhs) {
    const ConvergenceState& state = get_convergence(rhs);
    if (state.active == 0) continue;
    if (policies_[rhs].needs_update(state.norm2, state.max_norm2, state.iterations, get_delta(rhs))) return 0;
    const double past_decrease = std::log(source_norm2_[rhs] / (state.smoothed_norm2 * square(state.residual_scale)));
    const double remaining_decrease = std::log(
        std::min(state.norm2 / (square(get_delta(rhs)) * state.max_norm2), state.smoothed_norm2 / state.target_norm2));
    const double iterations = std::min(past_decrease > 0 ? state.iterations * remaining_decrease / past_decrease : 0,
                                       static_cast<double>(state.iteration_limit - state.iterations));
    const auto rhs_round_count = static_cast<int>(
        std::clamp<double>(std::round(iterations / method_->get_traits().round_length), 1, kMaxRoundsPerDownload));
    round_count = round_count == 0 ? rhs_round_count : std::min(round_count, rhs_round_count);
  }
  return round_count;
}

std::vector<bool> MixedPrecisionSolver::find_halted() const {
  std::vector<bool> halted(rhs_count_);
  for (int rhs = 0; rhs < rhs_count_; ++rhs)
    halted[rhs] = get_convergence(rhs).active == 0 && !policies_[rhs].is_finished();
  return halted;
}

void MixedPrecisionSolver::compute_true_residual(Field& x, const Field& b) {
  const auto compute = [&] {
    matrix_.apply_fused(x, {.out = true_residual_.get_view(), .weights = {-1, 1}, .axpy_input = b.get_view()}, &norms_,
                        {}, false);
    true_norm2_ = norms_.read_global_totals();
  };
  compute();

  // A breakdown can leave a solution that is worse than zero.
  const std::vector<bool> halted = find_halted();
  bool has_discarded = false;
  for (int rhs = 0; rhs < rhs_count_; ++rhs) {
    if (!halted[rhs] || true_norm2_[rhs] <= source_norm2_[rhs]) continue;
    x.clear(rhs);
    has_discarded = true;
  }
  if (has_discarded) compute();
}

bool MixedPrecisionSolver::run_reliable_update(Field& x, const Field& residual) {
  const bool is_monotonic = method_->get_traits().is_monotonic;
  std::vector<UpdateAction> actions(rhs_count_, UpdateAction::kFinished);
  for (int rhs = 0; rhs < rhs_count_; ++rhs) {
    if (policies_[rhs].is_finished()) continue;
    const ConvergenceState& state = get_convergence(rhs);
    const bool broke_down = state.broke_down != 0;
    actions[rhs] = policies_[rhs].select_action({.true_residual = true_norm2_[rhs],
                                                 .iterated_residual = state.norm2 * square(state.residual_scale),
                                                 .iterations = state.iterations,
                                                 .must_restart = is_monotonic ? state.active == 0 : broke_down,
                                                 .is_singular = is_monotonic && broke_down,
                                                 .may_stagnate = !is_monotonic},
                                                can_escalate());
  }
  if (std::ranges::all_of(policies_, &ReliableUpdatePolicy::is_finished)) return false;

  const bool escalates = std::ranges::contains(actions, UpdateAction::kEscalate);
  if (escalates) escalate();
  std::vector<double> scale(rhs_count_);
  for (int rhs = 0; rhs < rhs_count_; ++rhs) {
    get_convergence(rhs).active = 0;
    if (policies_[rhs].is_finished()) continue;
    resume(rhs, escalates || actions[rhs] == UpdateAction::kRestart);
    scale[rhs] = 1 / get_convergence(rhs).residual_scale;
  }
  method_->start_cycle(x, residual, scale);
  return true;
}

// residual_scale becomes |r|, which keeps the iterated vectors within the range of float.
void MixedPrecisionSolver::resume(int rhs, bool restarts) {
  ConvergenceState& state = get_convergence(rhs);
  method_->resume(rhs, state.residual_scale / std::sqrt(true_norm2_[rhs]), restarts);
  state.residual_scale = std::sqrt(true_norm2_[rhs]);
  state.smoothed_norm2 = restarts ? 1 : state.smoothed_norm2 / state.norm2;
  state.norm2 = state.max_norm2 = 1;
  const double floor = std::min(get_precision_limits(method_->get_traits().precision).floor, get_delta(rhs));
  state.target_norm2 = std::max(kTargetSafetyFactor * policies_[rhs].get_target() / true_norm2_[rhs],
                                square(floor) * state.smoothed_norm2);
  state.broke_down = 0;
  state.active = 1;
}

}  // namespace invert
