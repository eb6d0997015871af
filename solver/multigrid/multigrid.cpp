#include "solver/multigrid/multigrid.hpp"

#include "dirac/coarse/galerkin.hpp"

namespace invert {
namespace {

// The applications of the smoother that begin the set-up of a level.
constexpr int kFinePassCount = 6;
constexpr int kCoarsePassCount = 2;

// Improves the test vectors of one level, and turns them into the transfer of `coarse`. Each method returns false if
// should_continue() does so between two batches.
template <class Level>
class TestVectors {
 public:
  using Vector = Level::Vector;

  TestVectors(Level& level, const Polynomial& smoother, Coarsening& coarse, std::function<bool()> should_continue)
      : level_(level),
        smoother_(smoother),
        coarse_(coarse),
        should_continue_(std::move(should_continue)),
        input_(level.make_vector()),
        space_(input_, 1, level.is_replicated()) {
    for (int first = 0; first < coarse.transfer.get_vector_count(); first += level.get_rhs_count())
      batches_.push_back(level.make_vector());
  }

  // Applies the smoother `pass_count` times to what fill(vector, its first column) sets.
  bool smooth(int pass_count, const std::function<void(Vector&, int)>& fill) {
    const Polynomial filter = get_residual_polynomial(smoother_);
    return update_batches([&](Vector& vector, int first) {
      fill(vector, first);
      for (int pass = 0; pass < pass_count; ++pass) {
        set_normalised_input(vector);  // for a heavy quark, the passes would underflow
        apply_polynomial(level_, filter, vector, input_, vector);
      }
    });
  }

  // Applies one cycle with the `coarser` levels.
  bool bootstrap(Coarsenings coarser) {
    coarse_.orthonormalise_test_vectors();
    Cycle cycle(level_, smoother_, coarser);
    return update_batches([&](Vector& vector, int first) {
      coarse_.transfer.prolong(std::array{Level::get_even_view(input_)},
                               coarse_.test_vectors.get_view().select(0, 0, first), get_count(first));
      cycle.apply(vector, input_);
    });
  }

 private:
  int get_count(int first) const {
    return std::min(level_.get_rhs_count(), coarse_.transfer.get_vector_count() - first);
  }

  void set_normalised_input(const Vector& vector) {
    // Half precision then has room for a vector that is spread over 1e13 components, or confined to one.
    constexpr double kNorm = 3e4;
    std::vector<double> scale = space_.compute_norm2(vector);
    for (double& value : scale) value = value > 0 ? kNorm / std::sqrt(value) : 0;
    space_.scale(input_, false, vector, scale);
  }

  bool update_batches(const std::function<void(Vector&, int)>& update) {
    const int batch_size = level_.get_rhs_count();
    for (int batch = 0; batch < std::ssize(batches_); ++batch) {
      if (!should_continue_()) return false;
      update(batches_[batch], batch * batch_size);
    }
    for (int batch = 0; batch < std::ssize(batches_); ++batch) {
      set_normalised_input(batches_[batch]);
      const int first = batch * batch_size;
      coarse_.transfer.store_vectors(Level::get_even_view(input_), first, get_count(first));
      coarse_.transfer.store_vectors(level_.extend_to_odd_sites(input_), first, get_count(first));
    }
    coarse_.transfer.orthonormalise(coarse_.test_vectors);
    return true;
  }

  Level& level_;
  const Polynomial& smoother_;
  Coarsening& coarse_;
  std::function<bool()> should_continue_;
  Vector input_;
  VectorSpace<Vector> space_;
  std::vector<Vector> batches_;
};

}  // namespace

Multigrid::Multigrid(WilsonMatrix& matrix, LinkFormat format, std::vector<MultigridLevel> levels, int batch_size)
    : matrix_(matrix), format_(format), levels_(std::move(levels)), batch_size_(batch_size) {
  for (std::size_t index = 1; index < levels_.size(); ++index) {
    coarsenings_.push_back(std::make_unique<Coarsening>(
        matrix.get_lattice(), index > 1 ? coarsenings_.back().get() : nullptr, levels_[index - 1], levels_[index]));
  }
}

void Multigrid::fit_fine_smoother() {
  constexpr int kFineSmootherSize = 6;
  mass_ = matrix_.get_parameters().get_mass();
  smoother_ = fit_smoother(FineLevel(matrix_, format_, 1), kFineSmootherSize);
}

// The test vectors of the finer level are low modes of this one too, and replace as many columns of the noise. That
// leaves little to do: only the final set-up has a bootstrap round.
void Multigrid::set_up_coarse_levels(std::size_t index, bool is_final) {
  Coarsening& finer = *coarsenings_[index - 1];
  finer.update_replica();
  finer.update_solver(0, matrix_.get_twist(), 1);
  if (!finer.scaled || index == coarsenings_.size()) return;

  Coarsening& coarse = *coarsenings_[index];
  CoarseLevel level(*finer.scaled, coarse.transfer.get_vector_count());
  TestVectors vectors(level, finer.smoother, coarse, [] { return true; });
  vectors.smooth(kCoarsePassCount, [&](BlockMatrices& vector, int /*first*/) {
    level.fill_noise(vector, 0);
    finer.copy_test_vectors(vector);
  });
  compute_galerkin_product(coarse.galerkin, finer.get_matrix(), coarse.transfer);
  set_up_coarse_levels(index + 1, false);
  if (!is_final) return;
  vectors.bootstrap(get_coarsenings().subspan(index));
  compute_galerkin_product(coarse.galerkin, finer.get_matrix(), coarse.transfer);
  set_up_coarse_levels(index + 1, true);
}

bool Multigrid::set_up(int round_count, const ProgressCallback& on_progress) {
  update_mass();
  const std::optional<int> earlier_count = std::exchange(round_count_, std::nullopt);
  if (!earlier_count) fit_fine_smoother();
  const int batch_count = (levels_[0].vector_count - 1) / batch_size_ + 1;
  const double step_count = batch_count * (round_count + (earlier_count ? 0 : 1));
  int step = 0;
  FineLevel level(matrix_, format_, batch_size_);
  TestVectors vectors(level, smoother_, *coarsenings_[0],
                      [&] { return !on_progress || on_progress(step++ / step_count); });
  const auto rebuild = [&](bool is_final) {
    compute_galerkin_product(coarsenings_[0]->galerkin, matrix_, format_, coarsenings_[0]->transfer);
    galerkin_kappa_ = matrix_.get_spatial_kappa();
    set_up_coarse_levels(1, is_final);
  };
  if (!earlier_count) {
    if (!vectors.smooth(kFinePassCount, [&](Field& vector, int first) { level.fill_noise(vector, first); }))
      return false;
    rebuild(round_count == 0);
  }
  for (int round = 1; round <= round_count; ++round) {
    if (!vectors.bootstrap(get_coarsenings())) return false;
    rebuild(round == round_count);
  }
  round_count_ = earlier_count.value_or(0) + round_count;
  return true;
}

bool Multigrid::update_mass() {
  if (!is_set_up() || mass_ == matrix_.get_parameters().get_mass()) return false;
  fit_fine_smoother();
  const double ratio = galerkin_kappa_ / matrix_.get_spatial_kappa();
  for (const auto& coarse : coarsenings_)
    coarse->update_solver(ratio - 1, ratio * matrix_.get_twist(), coarse == coarsenings_.front() ? ratio : 1);
  return true;
}

}  // namespace invert
