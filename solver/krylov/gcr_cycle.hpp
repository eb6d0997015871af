// Flexible GCR between two restarts. Step j takes z_j = K r and w_j = A z_j, where the preconditioner K may differ from
// step to step, and minimises |r_0 - sum c_i w_i|. The w_i are not orthogonalised: the host solves the least-squares
// problem with their Gram matrix, which saves passes over memory. Collective throughout.
#pragma once

#include "solver/krylov/vector_space.hpp"

namespace invert {

template <class Vector>
class GcrCycle {
 public:
  // Sets z and w from r.
  using Step = std::function<void(Vector& z, Vector& w, const Vector& r)>;

  // For up to `length` steps.
  GcrCycle(const std::function<Vector()>& make_vector, int length, bool is_replicated = false);

  VectorSpace<Vector>& get_space() { return space_; }
  // To be set to r_0 before the first step.
  Vector& get_residual() { return residual_; }
  bool is_full() const { return step_count_ == std::ssize(z_); }

  // Returns |r|^2. Only the right-hand sides that are `active` change; one that is not must stay so in this cycle.
  std::vector<double> run_step(const Step& step, const std::vector<bool>& active);
  // Ends the cycle: x = scale sum c_i z_i, or x += that.
  void finish(Vector& x, bool accumulates, std::span<const double> scale);

 private:
  std::vector<const Vector*> list_first(const std::vector<Vector>& vectors) const;

  Vector residual_;
  VectorSpace<Vector> space_;
  std::vector<Vector> z_;
  std::vector<Vector> w_;
  int step_count_ = 0;
  std::vector<std::complex<double>> gram_;          // [rhs][j][i], for i <= j
  std::vector<std::complex<double>> coefficients_;  // [rhs][i]
};

}  // namespace invert
