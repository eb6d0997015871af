// The progress callback of a solve, and its report. Read by nvcc: C++20 only.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "solver/parameters.hpp"

namespace invert {

enum class SolveStatus {
  kConverged,
  kMaxIterations,
  kStagnated,  // rounding keeps the residual above the tolerance
  kSingular,   // to the working precision
  kUnderflow,  // a time slice of the solution is too small for double precision
  kCancelled,  // by the ProgressCallback
};

// Called every few dozen iterations with the `fraction` of the work that is done. Returns false to cancel, which it
// must do on all ranks at once.
using ProgressCallback = std::function<bool(double fraction)>;

struct RhsReport {
  SolveStatus status = SolveStatus::kConverged;
  int iterations = 0;
  double true_residual = 0;          // |b - A x| / |b|
  std::vector<double> slice_norms;   // |x|^2 on each global time slice, under the time-slice criterion
  std::vector<double> slice_errors;  // a bound on the relative error of each of those
};

// The extreme squared singular values of the operator, as far as the iterations have resolved them.
struct Spectrum {
  double min;
  double max;

  double get_condition_number() const { return max / min; }
};

struct SolveReport {
  std::vector<RhsReport> rhs;
  int reliable_updates = 0;
  int refinement_count = 0;  // passes for the time-slice criterion
  Method final_method = Method::kCg;
  Precision final_precision = Precision::kHalf;  // of the iterations
  // Of multigrid: the time to make, improve or update its set-up, and that spent from level 1, 2, ... down.
  double setup_seconds = 0;
  std::vector<double> level_seconds;

  bool is_converged() const {
    return std::ranges::all_of(rhs, [](const RhsReport& report) { return report.status == SolveStatus::kConverged; });
  }
  bool is_cancelled() const {
    return std::ranges::any_of(rhs, [](const RhsReport& report) { return report.status == SolveStatus::kCancelled; });
  }

  // Adds the counters of a `later` pass, and takes over its method and precision. Leaves `rhs` unchanged.
  void merge_counters(const SolveReport& later) {
    reliable_updates += later.reliable_updates;
    refinement_count += later.refinement_count;
    setup_seconds += later.setup_seconds;
    level_seconds.resize(std::max(level_seconds.size(), later.level_seconds.size()));
    for (std::size_t level = 0; level < later.level_seconds.size(); ++level)
      level_seconds[level] += later.level_seconds[level];
    final_method = later.final_method;
    final_precision = later.final_precision;
  }
};

}  // namespace invert
