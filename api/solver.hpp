// Solves M x = b for the Wilson(-clover) operator M. api/context.hpp states the rules for collective calls and errors.
//
// A right-hand side has converged only if its true residual, recomputed in double precision, meets the tolerance, and
// every time slice of its solution is accurate relative to its own norm.
#pragma once

#include "api/propagator.hpp"
#include "api/spinor_field.hpp"
#include "dirac/wilson/parameters.hpp"
#include "lattice/stencil/stages.hpp"
#include "solver/parameters.hpp"

namespace invert::api {

struct SolveOptions {
  ProgressCallback on_progress;
  bool refines_to_rounding = false;  // after convergence, refine each time slice as far as double precision allows
};

struct BenchmarkOptions {
  int iterations = 100;  // per right-hand side, after a warm-up
  // If a stage is disabled or `dslash_only` is set, the kernels of CG run with fixed coefficients and without reliable
  // updates, and the residuals of the report are NaN.
  StencilStages stages;
  bool dslash_only = false;  // an iteration is one application of the dslash

  bool is_bare() const { return dslash_only || stages != StencilStages{}; }
};

// Holds the operator, the workspace and any multigrid set-up, for any number of solves on one gauge field. Copies share
// them. They are rebuilt if the links have changed.
class Solver {
 public:
  Solver(const GaugeField& gauge, const WilsonParameters& wilson, const SolverOptions& options = {});

  // Those of the last solve, with every default resolved. Local.
  const SolverParameters& get_parameters() const;
  // For the following solves, which keep the links and any multigrid set-up. Local.
  void set_kappa(double kappa);
  void set_mu(double mu);

  // Both arrays hold this rank's block, indexed [rhs][t][z][y][x][spin][colour], in the DeGrand-Rossi basis. On a
  // GPU either may be in device memory, once all writes to `source` have completed.
  SolveReport solve(std::span<const std::complex<double>> source, std::span<std::complex<double>> solution,
                    const SolveOptions& options = {});
  // `solution` is another field with as many right-hand sides as `source`.
  PropagatorReport solve(const SpinorField& source, const SpinorField& solution, const SolveOptions& options = {});
  // `propagator`, if not null, receives the solutions; the source must then have twelve right-hand sides.
  PropagatorReport solve(const SourceField& source, const Propagator* propagator = nullptr,
                         const SolveOptions& options = {});
  // Under Method::kAuto this times CG.
  PropagatorReport benchmark(const SourceField& source, const BenchmarkOptions& options);

 private:
  struct Implementation;
  std::shared_ptr<Implementation> implementation_;
};

// Names the first right-hand side of `report` that has not converged, and the cause. Empty if there is none. Local.
std::string describe_failure(const SolveReport& report, const SolverParameters& parameters);

}  // namespace invert::api
