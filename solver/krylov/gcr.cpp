#include "solver/krylov/gcr.hpp"

#include "solver/krylov/reliable_updates.hpp"

namespace invert {
namespace {

// The status of a right-hand side until it ends in another.
constexpr SolveStatus kRunning = SolveStatus::kCancelled;
constexpr int kMinStepCountForRate = 12;

}  // namespace

GcrSolver::GcrSolver(LinearOperator& matrix, GcrParameters parameters)
    : matrix_(matrix),
      parameters_(std::move(parameters)),
      iterated_(parameters_.iterated != nullptr ? *parameters_.iterated : matrix),
      residual_(matrix.get_descriptor()),
      norms_(residual_.get_context(), residual_.get_site_count(), residual_.get_rhs_count()),
      cycle_([this] { return Field(iterated_.get_descriptor()); }, parameters_.restart_length) {
  const Solver* const preconditioner = parameters_.preconditioner;
  if (preconditioner == nullptr || preconditioner->get_descriptor() == iterated_.get_descriptor()) return;
  for (int index = 0; index < 2; ++index) preconditioner_fields_.emplace_back(preconditioner->get_descriptor());
}

void GcrSolver::precondition(Field& z, const Field& r) {
  Solver* const preconditioner = parameters_.preconditioner;
  if (preconditioner == nullptr) return copy_field(z, r);
  if (preconditioner_fields_.empty()) return void(preconditioner->solve(z, r, parameters_.preconditioner_criterion));
  copy_field(preconditioner_fields_[1], r);
  preconditioner->solve(preconditioner_fields_[0], preconditioner_fields_[1], parameters_.preconditioner_criterion);
  copy_field(z, preconditioner_fields_[0]);
}

// The steps work on r / |r|, which any precision can hold.
void GcrSolver::run_cycle(Field& x, const Field& residual, std::span<const double> norm2,
                          std::span<const double> target_norm2, const StoppingCriterion& criterion,
                          SolveReport& report) {
  constexpr double kTargetSafetyFactor = 0.9;  // nearly always saves another cycle
  const int rhs_count = x.get_rhs_count();
  Field& r = cycle_.get_residual();
  std::vector<bool> active(rhs_count);
  std::vector<double> norms(rhs_count);
  std::vector<double> inverse_norms(rhs_count);
  for (int rhs = 0; rhs < rhs_count; ++rhs) {
    active[rhs] = report.rhs[rhs].status == kRunning;
    norms[rhs] = active[rhs] ? std::sqrt(norm2[rhs]) : 0;
    inverse_norms[rhs] = active[rhs] ? 1 / norms[rhs] : 0;
    if (!active[rhs]) r.clear(rhs);
  }
  parameters_.left != nullptr ? parameters_.left->precondition(r, residual, inverse_norms, {})
                              : copy_field(r, residual, inverse_norms);

  const double floor = get_precision_limits(r.get_precision()).floor;
  while (!cycle_.is_full() && std::ranges::contains(active, true)) {
    const std::vector<double> reduction = cycle_.run_step(
        [&](Field& z, Field& w, const Field& step_residual) {
          precondition(z, step_residual);
          iterated_.apply(w, z);
        },
        active);
    for (int rhs = 0; rhs < rhs_count; ++rhs) {
      if (!active[rhs]) continue;
      active[rhs] = ++report.rhs[rhs].iterations < criterion[rhs].max_iterations &&
                    reduction[rhs] > std::max(square(floor), kTargetSafetyFactor * target_norm2[rhs] / norm2[rhs]);
    }
  }
  cycle_.finish(x, report.reliable_updates > 0, norms);
}

SolveReport GcrSolver::solve(Field& x, const Field& b, const StoppingCriterion& criterion) {
  check_arguments(x, b, criterion);
  const int rhs_count = b.get_rhs_count();
  SolveReport report{.rhs = std::vector<RhsReport>(rhs_count, {kRunning}),
                     .final_method = Method::kGcr,
                     .final_precision = iterated_.get_descriptor().precision};
  const std::vector<double> source_norm2 = compute_norm2(b, norms_);
  std::vector<double> target_norm2(rhs_count);
  for (int rhs = 0; rhs < rhs_count; ++rhs) target_norm2[rhs] = criterion[rhs].get_target_norm2(source_norm2[rhs]);
  std::vector<double> norm2 = source_norm2;
  std::vector<double> previous_norm2(rhs_count, HUGE_VAL);
  const auto get_status = [&](int rhs) {
    if (!std::isfinite(norm2[rhs])) return SolveStatus::kSingular;
    if (norm2[rhs] <= target_norm2[rhs]) return SolveStatus::kConverged;
    if (report.rhs[rhs].iterations >= criterion[rhs].max_iterations) return SolveStatus::kMaxIterations;
    const int step_count = report.rhs[rhs].iterations;
    const bool is_slow = step_count >= kMinStepCountForRate &&
                         norm2[rhs] > std::pow(parameters_.max_mean_reduction, 2 * step_count) * source_norm2[rhs];
    return is_slow || norm2[rhs] >= previous_norm2[rhs] ? SolveStatus::kStagnated : kRunning;
  };

  while (true) {
    double progress = 1;
    for (int rhs = 0; rhs < rhs_count; ++rhs) {
      RhsReport& rhs_report = report.rhs[rhs];
      if (rhs_report.status != kRunning) continue;
      rhs_report.true_residual = norm2[rhs] == 0 ? 0 : std::sqrt(norm2[rhs] / source_norm2[rhs]);
      rhs_report.status = get_status(rhs);
      if (rhs_report.status == kRunning)
        progress = std::min(progress,
                            std::log(norm2[rhs] / source_norm2[rhs]) / std::log(target_norm2[rhs] / source_norm2[rhs]));
    }
    if (!report.is_cancelled() || (criterion.on_progress && !criterion.on_progress(std::max(0.0, progress)))) break;
    run_cycle(x, report.reliable_updates == 0 ? b : residual_, norm2, target_norm2, criterion, report);
    matrix_.apply_fused(x, {.out = residual_.get_view(), .weights = {-1, 1}, .axpy_input = b.get_view()}, &norms_, {},
                        false);
    previous_norm2 = std::exchange(norm2, norms_.read_global_totals());
    ++report.reliable_updates;
  }
  if (report.reliable_updates == 0) x.clear();
  return report;
}

}  // namespace invert
