// The parameters of a Wilson solve: as a caller requests them, and with every default resolved.
// Read by nvcc: C++20 only.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "comms/coord.hpp"
#include "dirac/gauge/link_format.hpp"

namespace invert {

enum class Method { kAuto, kCg, kBicgstab, kMultigrid, kGcr };

constexpr const char* to_string(Method method) {
  return std::array{"auto", "cg", "bicgstab", "mg", "gcr"}[static_cast<int>(method)];
}

// What is stated here is obeyed or refused, and the rest is chosen. Level 0 is the finest.
struct MultigridOptions {
  std::optional<int> level_count;
  std::map<int, Coord> blocks;       // by level: the extents of its aggregates
  std::map<int, int> vector_counts;  // by level: its test vectors, an even number up to 64
  // Replaces SolverOptions::batch_size. Zero: multigrid does not fit in memory, and kAuto must not select it.
  std::optional<int> batch_size;
};

struct MultigridLevel {
  Coord extent;  // of the whole lattice
  int component_count;
  // These two lead to the next level, and are zero on the coarsest.
  Coord block{};
  int vector_count = 0;
  bool is_replicated = false;  // every rank holds all of it
  bool is_dense = false;       // it is solved by a dense inverse

  bool operator==(const MultigridLevel&) const = default;
};

// The solves that will be made on one gauge field, over which a multigrid set-up pays off.
struct Workload {
  std::vector<double> kappas;    // besides that of the present solve
  std::optional<int> rhs_count;  // in total for each kappa; default: those requested so far
  std::vector<double> mus;       // one twisted mass for each of `kappas`; default: that of the present solve
};

// An empty member selects the tuned default.
struct SolverOptions {
  Method method = Method::kAuto;              // any but kGcr; kAuto takes what finishes `workload` first
  std::optional<double> tolerance;            // on the true |b - M x| / |b|; 1e-10, or 1e-5 in single precision
  int max_iterations = 100000;                // per right-hand side
  Precision precision = Precision::kDouble;   // of the solution: double or single
  std::optional<Precision> sloppy_precision;  // of the iterations
  std::optional<int> link_reals;              // 12 or 18
  std::optional<int> sloppy_link_reals;
  std::optional<double> reliable_delta;  // the decrease of |r| between reliable updates
  std::optional<int> polynomial_terms;   // of BiCGStab's preconditioner
  std::optional<int> batch_size;         // right-hand sides solved together, at most kMaxRhsCount
  MultigridOptions multigrid;
  Workload workload;

  double get_tolerance() const { return tolerance.value_or(precision == Precision::kDouble ? 1e-10 : 1e-5); }
};

struct SolverParameters {
  Method method = Method::kCg;
  std::optional<int> polynomial_terms;
  double tolerance = 1e-10;
  int max_iterations = 100000;
  LinkFormat stored;   // double precision that represents the links exactly, for the true residual
  LinkFormat precise;  // of the solution and the reliable updates
  LinkFormat sloppy;   // of the iterations, until they stagnate
  std::optional<double> reliable_delta;
  int batch_size = 1;
  std::vector<MultigridLevel> levels;  // with Method::kMultigrid

  bool operator==(const SolverParameters&) const = default;
};

}  // namespace invert
