// The K-cycle, which approximates z = S^-1 r on a level (levels.hpp) by a coarse correction and then the smoother:
//
//   z_0 = P M_c^-1 P^+ r,        z = z_0 + p(K) (r - S z_0)
//
// Only the even sites are restricted and prolonged. M_c^-1 is a dense inverse, or GCR with the cycle of that level.
// Each right-hand side gets the same result in any batch. Collective throughout.
#pragma once

#include <memory>

#include "solver/krylov/gcr_cycle.hpp"
#include "solver/multigrid/coarsening.hpp"
#include "solver/multigrid/levels.hpp"

namespace invert {

// The levels below a given one, from fine to coarse.
using Coarsenings = std::span<const std::unique_ptr<Coarsening>>;

template <class Level>
class Cycle;

// Solves M_c x = b approximately, on all sites of the first of its levels.
class CoarseSolver {
 public:
  CoarseSolver(Coarsenings levels, int rhs_count);
  CoarseSolver(const CoarseSolver&) = delete;
  CoarseSolver& operator=(const CoarseSolver&) = delete;
  ~CoarseSolver();

  // Both are on the aggregates of the finer level.
  BlockMatrices& get_source() { return b_; }
  const BlockMatrices& solve();

 private:
  struct Iteration;

  void solve_level(BlockMatrices& x, const BlockMatrices& b);

  Coarsening& level_;
  BlockMatrices b_;
  BlockMatrices x_;
  std::vector<BlockMatrices> replicas_;   // of those two
  std::unique_ptr<Iteration> iteration_;  // null for a dense inverse
};

template <class Level>
class Cycle {
 public:
  using Vector = Level::Vector;

  // All arguments must outlive the cycle. Without `coarser` levels it is the smoother alone.
  Cycle(Level& level, const Polynomial& smoother, Coarsenings coarser)
      : level_(level),
        smoother_(smoother),
        coarser_(coarser),
        residual_(level.make_vector()),
        scratch_(level.make_vector()) {
    if (!coarser.empty()) coarse_solver_.emplace(coarser, level.get_rhs_count());
  }

  void apply(Vector& z, const Vector& r) {
    if (!coarse_solver_) return apply_polynomial(level_, smoother_, z, r, z);
    const Coarsening& coarse = *coarser_.front();
    level_.restrict_residual(coarse_solver_->get_source(), r, coarse.transfer);
    coarse.transfer.prolong(std::array{Level::get_even_view(z)}, coarse_solver_->solve().get_view(),
                            level_.get_rhs_count(), coarse.correction_weight);
    level_.compute_residual(residual_, r, z);
    apply_polynomial(level_, smoother_, z, residual_, scratch_);
  }

 private:
  Level& level_;
  const Polynomial& smoother_;
  Coarsenings coarser_;
  Vector residual_;
  Vector scratch_;
  std::optional<CoarseSolver> coarse_solver_;
};

}  // namespace invert
