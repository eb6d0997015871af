// Solves A x = b with a Krylov method that iterates on a cheaper approximation of A, usually in a lower precision.
//
// Reliable updates recompute r = b - A x with A itself. Where the iterations stagnate, the solver escalates to its next
// method, and keeps that for later solves. Each right-hand side ends on its own.
#pragma once

#include "solver/krylov/method.hpp"
#include "solver/krylov/reliable_updates.hpp"
#include "solver/solver.hpp"

namespace invert {

using KrylovFactory = std::function<std::unique_ptr<KrylovMethod>()>;

class MixedPrecisionSolver final : public Solver {
 public:
  // `matrix` must be in single or double precision, and outlive the solver. Only one of `methods` exists at a time.
  // `reliable_delta` is the decrease of |r| between reliable updates; by default it follows the precision.
  MixedPrecisionSolver(LinearOperator& matrix, std::vector<KrylovFactory> methods,
                       std::optional<double> reliable_delta = {});

  FieldDescriptor get_descriptor() const override { return matrix_.get_descriptor(); }
  SolveReport solve(Field& x, const Field& b, const StoppingCriterion& criterion) override;

  std::vector<CgCoefficients> read_history() const { return method_->read_history(); }

 private:
  ConvergenceState& get_convergence(int rhs) const { return method_->get_convergence(rhs); }
  bool can_escalate() const { return method_index_ + 1 < factories_.size(); }
  void escalate();
  double get_delta(int rhs) const;

  double estimate_progress() const;
  void iterate_until_update();
  int estimate_rounds_until_update() const;
  std::vector<bool> find_halted() const;
  void compute_true_residual(Field& x, const Field& b);
  // Returns whether any right-hand side continues.
  bool run_reliable_update(Field& x, const Field& residual);
  void resume(int rhs, bool restarts);

  LinearOperator& matrix_;
  std::vector<KrylovFactory> factories_;
  std::optional<double> reliable_delta_;
  int rhs_count_;
  Field true_residual_;
  Reduction norms_;
  std::size_t method_index_ = 0;
  std::unique_ptr<KrylovMethod> method_;
  std::vector<ReliableUpdatePolicy> policies_;
  std::vector<double> source_norm2_;
  std::vector<double> true_norm2_;
};

}  // namespace invert
