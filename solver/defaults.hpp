// The tuned defaults of a Wilson solve, and the Krylov methods that its parameters select.
#pragma once

#include "dirac/wilson/wilson_matrix.hpp"
#include "solver/krylov/mixed_precision_solver.hpp"

namespace invert {

// Throws a UsageError that names the first invalid member.
void check_options(const SolverOptions& options);

// The fastest number of right-hand sides to solve together.
int get_max_batch_size(Method method, bool is_gpu);
// Divides the `rhs_count` right-hand sides of a source evenly into batches of at most `max_size`.
int select_batch_size(int rhs_count, int max_size);
// For the test vectors of a multigrid that solves `batch_size` right-hand sides together.
int select_setup_batch_size(int batch_size, bool is_gpu);

// `is_compressible` is that of the GaugeObservables.
SolverParameters resolve_parameters(const SolverOptions& options, const Lattice& lattice, TransportKind transport,
                                    int batch_size, bool is_compressible);

// The requested Krylov method, and those to escalate to: BiCGStab and multigrid are followed by CG, and CG by CG in the
// next higher precision.
std::vector<KrylovFactory> make_krylov_methods(WilsonMatrix& matrix, const SolverParameters& parameters);

}  // namespace invert
