// BiCGStab for B x = P b, which is A x = b with a left preconditioner P, if any:
//
//   v = B p,   alpha = <shadow, r> / <shadow, v>,   s = r - alpha v,
//   t = B s,   omega = <t, s> / |t|^2,              beta = -<shadow, t> / <shadow, v>,
//   x += alpha p + omega s,   r = s - omega t,      p = r + beta (p - omega v)
//
// The usual shadow, the source itself, is orthogonal to v for a point source. This one is a single vector of Gaussian
// noise for all right-hand sides. A step counts as many iterations as the degree of P.
#pragma once

#include "solver/krylov/bicgstab_kernels.hpp"
#include "solver/krylov/method.hpp"

namespace invert {

class BicgstabMethod final : public KrylovMethod {
 public:
  // `matrix` is B.
  explicit BicgstabMethod(std::shared_ptr<LinearOperator> matrix,
                          std::shared_ptr<LeftPreconditioner> preconditioner = nullptr);

  KrylovTraits get_traits() const override;
  void resume(int rhs, double rescale, bool restarts) override;
  void start_cycle(Field& solution, const Field& residual, std::span<const double> scale) override;
  void run_round() override { round_(); }
  void end_cycle(Field& solution, const std::vector<bool>& halted) override;

 private:
  void enqueue_round();
  // Calls visit(BicgVectors<part size>).
  template <class Visit>
  void dispatch_vectors(Visit visit) const;
  void update_coefficients(BicgUpdate::Kind kind);

  std::shared_ptr<LinearOperator> matrix_;
  std::shared_ptr<LeftPreconditioner> preconditioner_;
  int degree_;
  int steps_per_round_;
  Field shadow_;
  Field r_;
  Field p_;
  Field v_;
  Field t_;
  Field increment_;  // of the solution, since the last reliable update
  Reduction sums_;
  std::function<void()> round_;
};

}  // namespace invert
