// The convergence state of an iterative method on the device, and the updates of it that overlap with a stencil kernel.
// Any other coefficient update belongs to its method, and runs on its own (Context::run_update).
// Read by nvcc: C++20 only.
#pragma once

#include <cmath>

#include "lattice/executor/kernel.hpp"

namespace invert {

// For one right-hand side. The iterated vectors are stored divided by `residual_scale`, and so are these norms.
struct ConvergenceState {
  int active;
  int broke_down;
  int iterations;
  int iteration_limit;
  int iterations_per_step;
  int smooths;  // whether the method returns the mean of its iterates with weights 1 / |r|^2
  double residual_scale;
  double target_norm2;         // for smoothed_norm2
  double norm2;                // |r|^2
  double max_norm2;            // since the last reliable update
  double smoothed_norm2;       // of the solution that the method would return
  double norm2_factor;         // converts the norm of a preconditioned residual to `norm2`
  double previous_norm2;       // one step earlier
  double norm2_ratio;          // norm2 / previous_norm2
  double smoothing_weight;     // of the earlier iterates in the mean
  double min_singular_value2;  // a smaller one is zero to the working precision

  INVERT_INLINE void break_down() {
    active = 0;
    broke_down = 1;
  }

  // Ends a step. With smoothing, 1 / smoothed_norm2 = sum 1 / |r_k|^2.
  INVERT_INLINE void record_residual(double iterated_norm2) {
    previous_norm2 = norm2;
    norm2 = norm2_factor * iterated_norm2;
    norm2_ratio = norm2 / previous_norm2;
    smoothing_weight = norm2 / (norm2 + smoothed_norm2);
    smoothed_norm2 = smooths != 0 ? smoothed_norm2 * smoothing_weight : norm2;
    max_norm2 = fmax(max_norm2, norm2);
    iterations = std::min(iterations + iterations_per_step, iteration_limit);
    if (!(smoothed_norm2 > target_norm2) || iterations >= iteration_limit) active = 0;
  }
};

// The coefficients of one step, for a deferred update of the solution.
struct StepRecord {
  double length;
  double norm2_ratio;
  double smoothing_weight;
};

// Takes the global sums of a kernel, of which the first is a squared norm. The outputs are optional.
struct NormUpdate {
  enum Kind {
    kResidual,   // records it, and outputs norm2_ratio; sums 1 and 2 go to `inner_product`
    kDirection,  // outputs minus the step length |r|^2 / |p|^2, unless p lies in the operator's null space
  };

  Kind kind = kResidual;
  int rhs_count = 0;  // zero for no update
  PerRhs<ConvergenceState> state;
  PerRhs<double> output;
  PerRhs<Complex<double>> inner_product;
  PerRhs<StepRecord> step;

  INVERT_INLINE void operator()(int rhs, const double* sums) const {
    ConvergenceState& convergence = state[rhs];
    if (convergence.active == 0) return;
    if (kind == kResidual) {
      convergence.record_residual(sums[0]);
      if (output) output[rhs] = convergence.norm2_ratio;
      if (inner_product) inner_product[rhs] = {sums[1], sums[2]};
      return;
    }
    // |A^+ s|^2 / |s|^2 for the smoothed residual s, an upper bound on the smallest squared singular value.
    if (!(sums[0] * convergence.smoothed_norm2 / (convergence.norm2 * convergence.norm2) >
          convergence.min_singular_value2))
      return convergence.break_down();
    const double length = convergence.norm2 / sums[0];
    if (output) output[rhs] = -length;
    if (step) step[rhs] = {length, convergence.norm2_ratio, convergence.smoothing_weight};
  }
};

}  // namespace invert
