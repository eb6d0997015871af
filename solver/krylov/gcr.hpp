// Solves A x = b with restarted flexible GCR (gcr_cycle.hpp). A restart recomputes r = b - A x, so the steps may use an
// approximation of A in a lower precision. The host computes the coefficients, which suits an expensive preconditioner.
#pragma once

#include "solver/krylov/gcr_cycle.hpp"
#include "solver/solver.hpp"

namespace invert {

// What these point to must outlive the solver.
struct GcrParameters {
  int restart_length = 8;            // at most 16
  Solver* preconditioner = nullptr;  // may have another precision than the steps
  StoppingCriterion preconditioner_criterion = StoppingCriterion::make_fixed_count(4);
  LinearOperator* iterated = nullptr;  // stands in for A in the steps
  LeftPreconditioner* left = nullptr;  // the P for which `iterated` is P A; it must preserve norms
  // A right-hand side has stagnated if, after a dozen steps, their mean factor of decrease of |r| exceeds this.
  double max_mean_reduction = 1;
};

class GcrSolver final : public Solver {
 public:
  // `matrix` must outlive the solver.
  explicit GcrSolver(LinearOperator& matrix, GcrParameters parameters = {});

  FieldDescriptor get_descriptor() const override { return matrix_.get_descriptor(); }
  SolveReport solve(Field& x, const Field& b, const StoppingCriterion& criterion) override;

 private:
  void precondition(Field& z, const Field& r);
  // Adds a correction for `residual`, of squared norm `norm2`, to the right-hand sides that `report` shows as running.
  void run_cycle(Field& x, const Field& residual, std::span<const double> norm2, std::span<const double> target_norm2,
                 const StoppingCriterion& criterion, SolveReport& report);

  LinearOperator& matrix_;
  GcrParameters parameters_;
  LinearOperator& iterated_;
  Field residual_;
  Reduction norms_;
  GcrCycle<Field> cycle_;
  std::vector<Field> preconditioner_fields_;  // its solution and its source, if it has another precision
};

}  // namespace invert
