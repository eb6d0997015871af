// The interface of all solvers. A solver knows its matrix only as a LinearOperator, and may be called by another, as
// its preconditioner or smoother. Collective throughout.
#pragma once

#include <optional>

#include "lattice/linear_operator.hpp"
#include "solver/report.hpp"

namespace invert {

// A right-hand side ends once |b - A x| <= tolerance * reference_norm, or after max_iterations.
struct RhsCriterion {
  double tolerance = 0;
  int max_iterations = 0;
  std::optional<double> reference_norm;  // default: |b|

  double get_target_norm2(double source_norm2) const {
    return square(tolerance) * (reference_norm ? square(*reference_norm) : source_norm2);
  }
};

// How accurate each time slice of x must be relative to its own norm (time_slice_criterion.hpp). Only EvenOddSolver
// supports other values than kNone.
enum class TimeSliceAccuracy { kNone, kTolerance, kRounding };

struct StoppingCriterion {
  std::vector<RhsCriterion> rhs;  // one for each right-hand side, or one for all
  TimeSliceAccuracy time_slices = TimeSliceAccuracy::kNone;
  ProgressCallback on_progress;

  static StoppingCriterion make_residual(double tolerance, int max_iterations) {
    return {{{tolerance, max_iterations}}};
  }
  static StoppingCriterion make_fixed_count(int iterations) { return make_residual(0, iterations); }

  const RhsCriterion& operator[](int index) const { return rhs.at(rhs.size() == 1 ? 0 : index); }
};

class Solver {
 public:
  Solver() = default;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  virtual ~Solver() = default;

  // Of `x` and `b`.
  virtual FieldDescriptor get_descriptor() const = 0;
  // Solves A x = b, starting from zero.
  virtual SolveReport solve(Field& x, const Field& b, const StoppingCriterion& criterion) = 0;

 protected:
  void check_arguments(const Field& x, const Field& b, const StoppingCriterion& criterion,
                       bool supports_time_slices = false) const {
    check_compatible(x.get_descriptor(), get_descriptor());
    check_compatible(b.get_descriptor(), get_descriptor());
    if (criterion.time_slices != TimeSliceAccuracy::kNone && !supports_time_slices)
      throw std::invalid_argument("this solver does not support criterion.time_slices");
  }
};

}  // namespace invert
