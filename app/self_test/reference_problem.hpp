// A Wilson-clover problem for any rank count, whose solution follows from a one-rank solve of a fixed size.
//
// One rank solves M[U] x = b on a periodic cell with the extents of a rank's block. The job's lattice repeats that cell
// on every rank, under a gauge transformation g that is random at every global site s:
//
//   U'(s, mu) = g(s) U(s, mu) g(s + mu)^+,   b'(s) = g(s) b(s).
//
// By gauge covariance x'(s) = g(s) x(s) solves M[U'] x' = b', and CG takes the same steps. No two ranks hold the same
// values, so a halo from any rank but the neighbour changes the solution.
#pragma once

#include "api/solver.hpp"
#include "app/report/self_test_results.hpp"

namespace invert {

// One block per rank, with halos in all directions. The default `grid` divides as many directions as `rank_count`
// allows. Throws a UsageError if `grid` does not match `rank_count`.
Decomposition decompose_self_test(int rank_count, const std::optional<Coord>& grid = std::nullopt);

// The arrays of one block, indexed as GaugeField::set_links and Solver::solve specify.
struct BlockProblem {
  std::vector<std::complex<double>> links;
  std::vector<std::complex<double>> source;
  std::vector<std::complex<double>> solution;
};

// Random links and sources, the same on every rank, and a zero solution.
BlockProblem make_cell_problem();

// The block at `origin` of the transformed lattice of extent `global`.
BlockProblem transform_cell_problem(const BlockProblem& cell, const Coord& origin, const Coord& global);

// Replaces problem.solution. Collective over the ranks of `lattice`.
SolveSummary solve_block_problem(const api::Lattice& lattice, BlockProblem& problem);

struct ReferenceSolution {
  BlockProblem cell;
  SolveSummary solve;
};

// Solves the cell on this rank's CPU, without halos. Local; throws unless the solve converges.
ReferenceSolution solve_reference();

}  // namespace invert
