// Solves the Wilson equation on all sites through its even-odd system (dirac/wilson/even_odd_system.hpp).
//
// A right-hand side has converged only if |b - M x| / |b|, recomputed in double precision with the links as stored,
// meets the tolerance, and its time slices meet criterion.time_slices.
#pragma once

#include "dirac/wilson/even_odd_system.hpp"
#include "solver/krylov/mixed_precision_solver.hpp"
#include "solver/time_slice_criterion.hpp"

namespace invert {

class Multigrid;

class EvenOddSolver final : public Solver {
 public:
  // For parameters.batch_size right-hand sides. Method::kMultigrid needs `multigrid`, set up for `matrix`. Both must
  // outlive the solver.
  EvenOddSolver(WilsonMatrix& matrix, const SolverParameters& parameters, Multigrid* multigrid = nullptr);

  FieldDescriptor get_descriptor() const override {
    return source_.get_descriptor().with_subset(kAllSites).with_precision(Precision::kDouble);
  }
  SolveReport solve(Field& x, const Field& b, const StoppingCriterion& criterion) override;

  // From the last solve, if that took any iteration of CG.
  std::optional<Spectrum> estimate_last_spectrum() const;

 private:
  // Empty for a right-hand side that needs no further refinement.
  using SliceCriteria = std::vector<std::optional<TimeSliceCriterion>>;

  SolveReport solve_to_tolerance(Field& x, const Field& b, const StoppingCriterion& criterion);
  // Makes one refinement if any right-hand side needs it, and returns whether it did.
  bool refine_time_slices(Field& x, const Field& b, const StoppingCriterion& criterion, SliceCriteria& slice_criteria,
                          SolveReport& report);
  // Completes x, and sets the true residuals of `report`.
  void reconstruct_and_check(Field& x, const Field& b, SolveReport& report);
  // Of x and that residual, indexed [rhs][global t].
  std::vector<std::vector<SliceNorm>> compute_slice_norms(const Field& x);

  const Geometry& geometry_;
  int rhs_count_;
  bool is_open_;
  EvenOddSystem system_;
  std::unique_ptr<SchurOperator> precise_;  // null if the operator of `system_` has that format
  Field source_;
  Field solution_;
  Reduction source_sums_;
  Reduction slice_sums_;
  std::unique_ptr<Solver> even_solver_;
  const MixedPrecisionSolver* cg_ = nullptr;  // that solver, with Method::kCg
  std::vector<double> source_norms_;
  std::vector<CgCoefficients> history_;  // of the first pass, once a refinement has overwritten that of CG
};

}  // namespace invert
