// Fixed amounts of solver work, to be timed by the caller. Collective throughout.
#pragma once

#include "dirac/wilson/dslash.hpp"
#include "solver/krylov/cg.hpp"
#include "solver/solver.hpp"

namespace invert {

// Runs exactly `iterations` iterations for each of the first `rhs_count` right-hand sides, with a new solve whenever
// one has reached `tolerance`.
SolveReport run_fixed_iterations(Solver& solver, Field& x, const Field& b, int rhs_count, int iterations,
                                 double tolerance);

// The kernels of a solve with fixed coefficients, so that they can run with stages of the stencil schedule disabled.
class DslashBenchmark {
 public:
  // An iteration is one of CG or, with `dslash_only`, one application of the dslash. `input` is on the even sites.
  DslashBenchmark(WilsonMatrix& matrix, LinkFormat format, const Field& input, const StencilStages& stages,
                  bool dslash_only);

  // Returns when the device is done.
  void run(int iterations);
  // To be called after run(iterations): a graph needs an even number of halo exchanges between its replays.
  void restore_buffer_parity(int iterations) { run(dslash_ ? iterations % 2 : 0); }

 private:
  void enqueue_dslash(int count);

  Context& context_;
  std::vector<Field> fields_;  // the solution of CG, or the input and output of the dslash
  std::unique_ptr<CgMethod> cg_;
  std::unique_ptr<WilsonDslash> dslash_;
  std::function<void()> dslash_round_;
};

}  // namespace invert
