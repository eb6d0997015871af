#include "solver/multigrid/coarsening.hpp"

#include "solver/multigrid/levels.hpp"

namespace invert {

Coarsening::Coarsening(Lattice& lattice, const Coarsening* finer, const MultigridLevel& finer_level,
                       const MultigridLevel& level)
    : aggregates(lattice.get_context(), level.extent, finer_level.is_replicated),
      transfer(finer != nullptr ? Transfer(finer->get_matrix().get_lattice(), finer_level.component_count, aggregates,
                                           finer_level.vector_count)
                                : Transfer(lattice, aggregates, finer_level.vector_count)),
      test_vectors(aggregates.make_vector(kAllSites, level.component_count, finer_level.vector_count)),
      galerkin(aggregates, level.component_count) {
  if (level.is_replicated && !finer_level.is_replicated) replica.emplace(aggregates, level.component_count);
  if (level.is_dense) {
    inverse.emplace(get_matrix());
  } else {
    scaled.emplace(get_matrix());
  }
}

// P preserves inner products, so this is Cholesky QR on the restricted vectors.
void Coarsening::orthonormalise_test_vectors() {
  Context& context = aggregates.get_context();
  const auto [rows, size, site_count, part_count, is_half] = test_vectors.get_shape();
  const BlockMatrices factor(context, {size, size});
  const BlockArray sites{test_vectors.get_view().data, false, rows, 0, 0, test_vectors.get_view().block_stride};
  context.run(BlockProduct{size, size, rows, 1, site_count, true, sites, sites, factor.get_view()}, 1);
  if (!aggregates.is_replicated()) {
    std::vector<float> gram(factor.get_bytes() / sizeof(float));
    context.copy_sync(gram.data(), factor.get_view().data, factor.get_bytes());
    std::vector<double> sums(gram.begin(), gram.end());
    context.get_ranks().sum(sums);
    std::ranges::transform(sums, gram.begin(), [](double sum) { return static_cast<float>(sum); });
    context.copy_sync(factor.get_view().data, gram.data(), factor.get_bytes());
  }
  context.run(InvertBlocks{factor.get_view(), size, InvertBlocks::kOrthonormalisingFactor}, 1);
  BlockMatrices orthonormal(context, test_vectors.get_shape());
  context.run(BlockProduct{rows,
                           size,
                           size,
                           1,
                           1,
                           false,
                           test_vectors.get_view(),
                           {factor.get_view().data, false, size},
                           orthonormal.get_view()},
              site_count);
  std::swap(test_vectors, orthonormal);
}

void Coarsening::copy_test_vectors(BlockMatrices& even) const {
  const int count = std::min(even.get_shape().columns, transfer.get_vector_count());
  if (!replica) return even.copy_columns(test_vectors, count);
  BlockMatrices gathered = replica->lattice.make_vector(kAllSites, even.get_shape().rows, transfer.get_vector_count());
  replica->replicator.gather(gathered, test_vectors);
  even.copy_columns(gathered, count);
}

void Coarsening::update_replica() {
  if (!replica) return;
  replica->replicator.gather(replica->matrix.get_diagonal(), galerkin.get_diagonal());
  replica->replicator.gather(replica->matrix.get_links(), galerkin.get_links());
}

void Coarsening::update_solver(double shift, double twist, double weight) {
  constexpr int kCoarseSmootherSize = 4;
  correction_weight = static_cast<float>(weight);
  galerkin.set_twist(twist);
  if (replica) replica->matrix.set_twist(twist);
  if (inverse) inverse->update(shift);
  if (!scaled) return;
  scaled->update(shift);
  smoother = fit_smoother(CoarseLevel(*scaled, 1), kCoarseSmootherSize);
}

}  // namespace invert
