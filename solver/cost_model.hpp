// The costs by which Method::kAuto chooses, in iterations of BiCGStab on one right-hand side, for a tolerance of 1e-10.
// docs/multigrid.md says to what they are fitted.
#pragma once

#include <algorithm>
#include <cmath>

#include "dirac/wilson/wilson_matrix.hpp"

namespace invert {

class CostModel {
 public:
  explicit CostModel(const WilsonMatrix& matrix)
      // The clover term slows BiCGStab more, which loses its polynomial preconditioner.
      : scale_(matrix.has_unit_diagonal() ? 1 : 0.7),
        inverse_volume_(1.0 / matrix.get_lattice().get_geometry().get_volume()),
        latency_(matrix.get_context().is_gpu() ? 3e4 * inverse_volume_ : 0),
        global_volume_(compute_volume(matrix.get_lattice().get_geometry().get_global_extent())) {}

  // A trial solves for noise to this tolerance. It costs a quarter of a right-hand side, or more where latency counts.
  static constexpr double kTrialTolerance = 1e-3;
  bool can_afford_trial(double rhs_count) const { return rhs_count >= 3 * (1 + latency_); }
  // Of a whole solve, for each iteration of its trial.
  static constexpr double kCostPerTrialIteration = 4;
  // Below a cost of 150 BiCGStab is faster than CG, and below twice that never much slower. `bicgstab_cost` is infinite
  // if it exceeds `max_cost`, above which neither method is of interest.
  static bool can_cg_win(double bicgstab_cost, double max_cost) {
    return std::isfinite(bicgstab_cost) ? bicgstab_cost > 150 : max_cost > 300;
  }

  // A larger lattice has lower modes, which take more bootstrap rounds to emerge. Further rounds gain a few percent.
  int select_round_count(double rhs_count) const {
    const int min_count = global_volume_ > 1 << 20 ? 5 : (global_volume_ > 1 << 17 ? 3 : 2);
    return min_count + (rhs_count >= 200 ? 1 : 0) + (rhs_count >= 2000 ? 1 : 0);
  }

  // The dense inverse and the latency of the coarse levels do not shrink with the lattice.
  double get_setup(double rhs_count) const {
    return scale_ * (1 + select_round_count(rhs_count)) * (480 * (1 + latency_) + get_dense_inverse());
  }
  double get_mass_update() const { return scale_ * (20 + get_dense_inverse()); }
  // Of one right-hand side, for which a Krylov method has `krylov_cost`.
  double get_multigrid_solve(double krylov_cost) const {
    return scale_ * (1 + latency_) * std::min(115.0, 7.5 * std::sqrt(krylov_cost));
  }

 private:
  double get_dense_inverse() const { return 1.3e6 * inverse_volume_ + 1000 * latency_; }

  double scale_;
  double inverse_volume_;
  double latency_;  // its ratio to the time for arithmetic
  std::int64_t global_volume_;
};

}  // namespace invert
