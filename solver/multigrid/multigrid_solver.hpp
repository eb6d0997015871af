// Solves Q x = b on the even sites with GCR, preconditioned by one multigrid cycle in the precision of its set-up.
//
// If that converges poorly, the solver improves the set-up and starts again. If it still does, or if the set-up has
// been improved before, it hands over to a fallback, which it keeps for later solves. Collective throughout.
#pragma once

#include "solver/krylov/mixed_precision_solver.hpp"
#include "solver/multigrid/multigrid.hpp"

namespace invert {

class MultigridSolver final : public Solver {
 public:
  // `matrix` is Q in single or double precision, and `multigrid` must be set up. Both must outlive the solver.
  MultigridSolver(LinearOperator& matrix, Multigrid& multigrid, std::vector<KrylovFactory> fallback_methods,
                  std::optional<double> reliable_delta);
  ~MultigridSolver() override;

  FieldDescriptor get_descriptor() const override { return matrix_.get_descriptor(); }
  SolveReport solve(Field& x, const Field& b, const StoppingCriterion& criterion) override;

 private:
  class Workspace;

  // Returns false if cancelled.
  bool improve_set_up(const ProgressCallback& on_progress);
  void start_fallback();

  LinearOperator& matrix_;
  Multigrid& multigrid_;
  std::vector<KrylovFactory> fallback_methods_;
  std::optional<double> reliable_delta_;
  // At most one of these exists.
  std::unique_ptr<Workspace> workspace_;
  std::unique_ptr<MixedPrecisionSolver> fallback_;
};

}  // namespace invert
