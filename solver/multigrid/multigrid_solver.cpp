#include "solver/multigrid/multigrid_solver.hpp"

#include "runtime/clock.hpp"
#include "solver/krylov/gcr.hpp"

namespace invert {
namespace {

constexpr int kRestartLength = 4;
// Bounds on the mean reduction of |r| in a step. A good set-up gives 0.3, and at the second bound CG is as fast.
constexpr double kMaxReductionBeforeImprovement = 0.7;
constexpr double kMaxReductionBeforeFallback = 0.93;

}  // namespace

// One cycle, as the preconditioner of its GCR.
class MultigridSolver::Workspace final : public Solver {
 public:
  Workspace(LinearOperator& matrix, const Multigrid& multigrid, double max_mean_reduction)
      : level_(multigrid.get_matrix(), multigrid.get_format(), matrix.get_descriptor().rhs_count),
        descriptor_(level_.get_operator().get_descriptor()),
        cycle_(level_, multigrid.get_smoother(), multigrid.get_coarsenings()),
        gcr_(matrix, {.restart_length = kRestartLength,
                      .preconditioner = this,
                      .iterated = &level_.get_operator(),
                      .left = &level_,
                      .max_mean_reduction = max_mean_reduction}) {}

  GcrSolver& get_gcr() { return gcr_; }

  FieldDescriptor get_descriptor() const override { return descriptor_; }
  SolveReport solve(Field& x, const Field& b, const StoppingCriterion& /*criterion*/) override {
    cycle_.apply(x, b);
    return {};
  }

 private:
  FineLevel level_;
  FieldDescriptor descriptor_;
  Cycle<FineLevel> cycle_;
  GcrSolver gcr_;
};

MultigridSolver::MultigridSolver(LinearOperator& matrix, Multigrid& multigrid,
                                 std::vector<KrylovFactory> fallback_methods, std::optional<double> reliable_delta)
    : matrix_(matrix),
      multigrid_(multigrid),
      fallback_methods_(std::move(fallback_methods)),
      reliable_delta_(reliable_delta) {
  multigrid.update_mass();
  if (get_descriptor().get_context().is_estimating()) {
    multigrid.set_up(1);
    start_fallback();
    fallback_.reset();
  }
  workspace_ = std::make_unique<Workspace>(
      matrix, multigrid, multigrid.is_improved() ? kMaxReductionBeforeFallback : kMaxReductionBeforeImprovement);
}

MultigridSolver::~MultigridSolver() = default;

bool MultigridSolver::improve_set_up(const ProgressCallback& on_progress) {
  workspace_.reset();
  if (!multigrid_.improve([&](double /*fraction*/) { return !on_progress || on_progress(0); })) return false;
  workspace_ = std::make_unique<Workspace>(matrix_, multigrid_, kMaxReductionBeforeFallback);
  return true;
}

void MultigridSolver::start_fallback() {
  workspace_.reset();
  fallback_ = std::make_unique<MixedPrecisionSolver>(matrix_, fallback_methods_, reliable_delta_);
}

SolveReport MultigridSolver::solve(Field& x, const Field& b, const StoppingCriterion& criterion) {
  const int rhs_count = b.get_rhs_count();
  const Coarsenings coarsenings = multigrid_.get_coarsenings();
  SolveReport total{.rhs = std::vector<RhsReport>(rhs_count), .level_seconds = std::vector<double>(coarsenings.size())};
  StoppingCriterion remaining{.on_progress = criterion.on_progress};
  for (int rhs = 0; rhs < rhs_count; ++rhs) remaining.rhs.push_back(criterion[rhs]);

  while (true) {
    for (const auto& coarse : coarsenings) coarse->seconds = 0;
    // After a cancelled improvement there is neither.
    const bool can_solve = workspace_ || fallback_;
    if (can_solve) {
      SolveReport pass = fallback_ ? fallback_->solve(x, b, remaining) : workspace_->get_gcr().solve(x, b, remaining);
      if (workspace_) pass.final_method = Method::kMultigrid;
      for (const auto& coarse : coarsenings) pass.level_seconds.push_back(coarse->seconds);
      total.merge_counters(pass);
      for (int rhs = 0; rhs < rhs_count; ++rhs) {
        remaining.rhs[rhs].max_iterations -= pass.rhs[rhs].iterations;
        total.rhs[rhs] = pass.rhs[rhs];
        total.rhs[rhs].iterations = criterion[rhs].max_iterations - remaining.rhs[rhs].max_iterations;
      }
      const auto has_failed = [](const RhsReport& rhs) {
        return rhs.status == SolveStatus::kStagnated || rhs.status == SolveStatus::kSingular;
      };
      if (fallback_ || total.is_cancelled() || std::ranges::none_of(total.rhs, has_failed)) return total;
    }
    if (multigrid_.is_improved()) {
      start_fallback();
      continue;
    }
    const std::int64_t start_ns = get_host_time_ns();
    const bool is_improved = improve_set_up(criterion.on_progress);
    total.setup_seconds += get_seconds_since(start_ns);
    if (is_improved) continue;
    for (RhsReport& rhs : total.rhs) rhs.status = SolveStatus::kCancelled;
    return total;
  }
}

}  // namespace invert
