#include "solver/multigrid/cycle.hpp"

#include "runtime/clock.hpp"

namespace invert {
namespace {

constexpr double kCoarseTolerance = 0.2;
constexpr int kCoarseRestartLength = 10;

}  // namespace

// GCR on the even-odd system of a coarse level.
struct CoarseSolver::Iteration {
  Iteration(const ScaledCoarseMatrix& matrix, const Polynomial& smoother, Coarsenings coarser, int rhs_count)
      : level(matrix, rhs_count),
        cycle(level, smoother, coarser),
        gcr([this] { return level.make_vector(); }, kCoarseRestartLength, level.is_replicated()),
        solution(level.make_vector()),
        max_step_count((coarser.empty() ? 2 : 1) * kCoarseRestartLength) {}

  void solve(BlockMatrices& x, const BlockMatrices& b) {
    level.prepare(gcr.get_residual(), x, b);
    const std::vector<double> source_norm2 = gcr.get_space().compute_norm2(gcr.get_residual());
    const std::vector<double> ones(source_norm2.size(), 1);
    std::vector<bool> active(source_norm2.size());
    const auto update_active = [&](std::span<const double> norm2) {
      for (std::size_t rhs = 0; rhs < active.size(); ++rhs)
        active[rhs] = norm2[rhs] > square(kCoarseTolerance) * source_norm2[rhs];
    };
    const auto step = [this](BlockMatrices& z, BlockMatrices& w, const BlockMatrices& r) {
      cycle.apply(z, r);
      level.apply(w, z);
    };
    update_active(source_norm2);
    solution.clear();
    for (int index = 0; index < max_step_count && std::ranges::contains(active, true); ++index) {
      if (gcr.is_full()) gcr.finish(solution, true, ones);
      update_active(gcr.run_step(step, active));
    }
    gcr.finish(solution, true, ones);
    level.reconstruct(x, solution);
  }

  CoarseLevel level;
  Cycle<CoarseLevel> cycle;
  GcrCycle<BlockMatrices> gcr;
  BlockMatrices solution;
  int max_step_count;
};

CoarseSolver::CoarseSolver(Coarsenings levels, int rhs_count)
    : level_(*levels.front()),
      b_(level_.aggregates.make_vector(kAllSites, level_.galerkin.get_component_count(), rhs_count)),
      x_(b_.get_context(), b_.get_shape()) {
  for (int index = 0; level_.replica && index < 2; ++index)
    replicas_.push_back(level_.replica->lattice.make_vector(kAllSites, b_.get_shape().rows, rhs_count));
  if (level_.scaled)
    iteration_ = std::make_unique<Iteration>(*level_.scaled, level_.smoother, levels.subspan(1), rhs_count);
}

CoarseSolver::~CoarseSolver() = default;

void CoarseSolver::solve_level(BlockMatrices& x, const BlockMatrices& b) {
  level_.inverse ? level_.inverse->apply(x, b) : iteration_->solve(x, b);
}

const BlockMatrices& CoarseSolver::solve() {
  const Context& context = x_.get_context();
  context.synchronize();
  const std::int64_t start_ns = get_host_time_ns();
  context.get_executor().run_in_parallel_region([this] {
    if (!level_.replica) return solve_level(x_, b_);
    level_.replica->replicator.gather(replicas_[0], b_);
    solve_level(replicas_[1], replicas_[0]);
    level_.replica->replicator.select_own(x_, replicas_[1]);
  });
  context.synchronize();
  level_.seconds += get_seconds_since(start_ns);
  return x_;
}

}  // namespace invert
