// Conjugate gradient for A x = b, with any regular A.
//
// The recurrence is CG on A A^+ y = b, written in x = A^+ y (Craig's form):
//
//   p = A^+ r + beta p,    alpha = |r|^2 / |p|^2,    r -= alpha A p,    x += alpha p,    beta = |r|^2 / |r_old|^2
//
// Both vector updates are fused with the operator, and r is the residual of the system itself. The mean of the iterates
// with weights 1 / |r_k|^2 is the iterate of CG on A^+ A x = A^+ b, which has the least residual of the Krylov space.
// The method tracks the smoothing offset d = x - mean, stops on the residual of the mean, and returns x - d.
//
// A round fills a ring buffer with search directions, one per iteration, and then adds them to the solution together.
#pragma once

#include "solver/krylov/method.hpp"

namespace invert {

class CgMethod final : public KrylovMethod {
 public:
  // With `is_frozen`, for benchmarks, the coefficients keep values under which the vectors stay bounded.
  CgMethod(std::shared_ptr<LinearOperator> matrix, Precision solution_precision, bool is_frozen = false);

  KrylovTraits get_traits() const override {
    return {Method::kCg, residual_.get_precision(), static_cast<int>(directions_.size()), true};
  }
  void resume(int rhs, double rescale, bool restarts) override;
  void start_cycle(Field& solution, const Field& residual, std::span<const double> scale) override;
  void run_round() override { round_(); }
  void end_cycle(Field& solution, const std::vector<bool>& halted) override;
  std::vector<CgCoefficients> read_history() const override;

  // A round of `length` iterations, which is not replayed.
  void enqueue_round(int length);

 private:
  void update_solution();

  std::shared_ptr<LinearOperator> matrix_;
  Precision solution_precision_;
  bool is_frozen_;
  Field residual_;
  Field smoothing_offset_;
  std::vector<Field> directions_;
  Reduction norms_;
  Buffer history_;
  std::function<void()> round_;
};

}  // namespace invert
