// All that the set-up of multigrid stores about one coarse level: the transfer to it, its matrix, and its inverse or
// its smoother. Collective throughout.
#pragma once

#include "dirac/coarse/coarse_matrix.hpp"
#include "dirac/coarse/transfer.hpp"
#include "solver/multigrid/polynomial.hpp"
#include "solver/parameters.hpp"

namespace invert {

struct Coarsening {
  // Creates `level` below `finer_level`, which is the spinors on `lattice` or, if given, the level of `finer`.
  Coarsening(Lattice& lattice, const Coarsening* finer, const MultigridLevel& finer_level, const MultigridLevel& level);
  Coarsening(const Coarsening&) = delete;
  Coarsening& operator=(const Coarsening&) = delete;

  // The matrix that is solved with.
  const CoarseMatrix& get_matrix() const { return replica ? replica->matrix : galerkin; }

  // Makes the test vectors orthonormal over the whole lattice, so that they do not converge to the same mode.
  void orthonormalise_test_vectors();
  // Replaces the leading columns of a vector on the even sites of get_matrix() with the test vectors.
  void copy_test_vectors(BlockMatrices& even) const;
  // To be called after `galerkin` has changed.
  void update_replica();
  // To be called after that, and for another mass. The finer matrix then projects to (galerkin + shift) / weight,
  // once `galerkin` has got this `twist`.
  void update_solver(double shift, double twist, double weight);

  // Where the finer level is divided among the ranks and this one is not.
  struct Replica {
    Replica(const CoarseLattice& divided, int component_count)
        : lattice(divided.get_context(), divided.get_geometry().get_global_extent(), true),
          replicator(divided, lattice),
          matrix(lattice, component_count) {}

    CoarseLattice lattice;
    Replicator replicator;
    CoarseMatrix matrix;
  };

  CoarseLattice aggregates;
  Transfer transfer;
  BlockMatrices test_vectors;  // of the finer level, restricted to this one; P times them gives them back
  CoarseMatrix galerkin;
  std::optional<Replica> replica;
  // One of these two.
  std::optional<CoarseInverse> inverse;
  std::optional<ScaledCoarseMatrix> scaled;
  Polynomial smoother;  // with `scaled`
  float correction_weight = 1;

  // Spent on this level and the coarser ones, since they were last reset.
  double seconds = 0;
};

}  // namespace invert
