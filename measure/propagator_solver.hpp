// Solves for all right-hand sides of a source, one batch at a time, and times that. Collective throughout.
#pragma once

#include "measure/results.hpp"
#include "measure/source_field.hpp"
#include "solver/even_odd_solver.hpp"

namespace invert {

class PropagatorSolver {
 public:
  // The arguments are those of an EvenOddSolver.
  PropagatorSolver(WilsonMatrix& matrix, const SolverParameters& parameters, Multigrid* multigrid = nullptr);

  // `propagator`, if given, receives all local time slices of the solution.
  PropagatorReport solve(const SourceField& source, const TimeSlicePropagator* propagator = nullptr,
                         const ProgressCallback& on_progress = {},
                         TimeSliceAccuracy accuracy = TimeSliceAccuracy::kTolerance);
  // For host arrays in the layout of Field::upload.
  PropagatorReport solve(std::span<const std::complex<double>> source, std::span<std::complex<double>> solution,
                         const ProgressCallback& on_progress, TimeSliceAccuracy accuracy);
  // Exactly `iterations` for each right-hand side, after a warm-up.
  PropagatorReport benchmark(const SourceField& source, int iterations);

 private:
  // Solves the batch of `count` right-hand sides from `first` on, out of `total_count`.
  SolveReport solve_batch(int first, int count, int total_count, const ProgressCallback& on_progress,
                          TimeSliceAccuracy accuracy);

  SolverParameters parameters_;
  TimeBoundary time_boundary_;
  Field b_;
  Field x_;
  EvenOddSolver solver_;  // last, so that the memory estimate counts the fields beside each of its methods
};

// Like PropagatorSolver::benchmark, for a DslashBenchmark in the format parameters.sloppy. The residuals are NaN.
PropagatorReport benchmark_dslash(WilsonMatrix& matrix, const SolverParameters& parameters, int rhs_count,
                                  int iterations, const StencilStages& stages, bool dslash_only);

}  // namespace invert
