// The stopping criterion for each time slice. Norms are squared, and in kappa normalisation.
//
// The residual r(t') of one slice adds an error G(t, t') r(t') to another, where G falls with distance as the solution
// x does. So every x(t) is accurate once every r(t') is small beside its own x(t'), however small that is. Until then
// the solver refines: it solves for the residual of the slices that are not yet accurate, which rounding near the
// source would otherwise dominate.
#pragma once

#include <limits>
#include <span>
#include <variant>

#include "solver/report.hpp"

namespace invert {

struct SliceNorm {
  double solution;
  double residual;
};

struct Refinement {
  std::vector<bool> slices;  // whose residual is to be solved for
  double residual = 0;       // its norm
  double target = 0;         // for the new residual, relative to that
};

// A bound on the relative error of |x(t)|^2 on each slice, from the residuals of all slices.
std::vector<double> estimate_relative_errors(std::span<const SliceNorm> slices);

// The criterion and state of one right-hand side.
class TimeSliceCriterion {
 public:
  // A `tolerance` of zero refines to the rounding error of double precision. With `is_open`, the first and the last
  // slice are exact.
  explicit TimeSliceCriterion(double tolerance, bool is_open = false) : tolerance_(tolerance), is_open_(is_open) {}

  // The next refinement, or the final status of the right-hand side.
  std::variant<Refinement, SolveStatus> select_action(std::span<const SliceNorm> slices);

 private:
  double tolerance_;
  bool is_open_;
  double min_residual_ = std::numeric_limits<double>::infinity();
  int failure_count_ = 0;
};

}  // namespace invert
