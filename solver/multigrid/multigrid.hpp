// The set-up of adaptive aggregation multigrid for one gauge field, which serves all its sources and masses.
//
// The test vectors of a level start as noise, from which the smoother removes the high modes. Each bootstrap round then
// applies one cycle to them, as an inverse iteration, and rebuilds the coarse levels. For a WilsonMatrix,
// M(kappa) = kappa / kappa_0 (M(kappa_0) + kappa_0 / kappa - 1), and P commutes with g5. So another mass or twisted
// mass only shifts their diagonals. Collective throughout.
#pragma once

#include "dirac/wilson/wilson_matrix.hpp"
#include "solver/multigrid/cycle.hpp"
#include "solver/report.hpp"

namespace invert {

class Multigrid {
 public:
  // Allocates the levels of plan_levels(). `matrix` must outlive this; its mass may change between calls. The finest
  // level is iterated in `format`, and `batch_size` test vectors at a time.
  Multigrid(WilsonMatrix& matrix, LinkFormat format, std::vector<MultigridLevel> levels, int batch_size);

  // Makes `round_count` bootstrap rounds at the matrix's mass, from noise on the first call and otherwise from the
  // present test vectors. Returns false if `on_progress` has cancelled it; the next call then starts from noise.
  bool set_up(int round_count, const ProgressCallback& on_progress = {});
  bool is_set_up() const { return round_count_.has_value(); }
  int get_round_count() const { return round_count_.value_or(0); }
  // Adapts the levels to the matrix's mass, and returns false if they had it already.
  bool update_mass();

  WilsonMatrix& get_matrix() const { return matrix_; }
  LinkFormat get_format() const { return format_; }
  const std::vector<MultigridLevel>& get_levels() const { return levels_; }
  const Polynomial& get_smoother() const { return smoother_; }
  Coarsenings get_coarsenings() const { return coarsenings_; }

 private:
  void fit_fine_smoother();
  // Sets up the levels below that of coarsenings_[index - 1], whose matrix has changed.
  void set_up_coarse_levels(std::size_t index, bool is_final);

  WilsonMatrix& matrix_;
  LinkFormat format_;
  std::vector<MultigridLevel> levels_;
  int batch_size_;
  std::vector<std::unique_ptr<Coarsening>> coarsenings_;
  Polynomial smoother_;
  std::optional<int> round_count_;
  double galerkin_kappa_ = 0;
  QuarkMass mass_;  // of the smoothers and inverses
};

}  // namespace invert
