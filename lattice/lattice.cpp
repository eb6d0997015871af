#include "lattice/lattice.hpp"

#include <algorithm>

#include "comms/text.hpp"

namespace invert {
namespace {

Decomposition make_lattice_decomposition(const Context& context, const Coord& local_extent, int dimension_mask) {
  Decomposition decomposition{local_extent, context.get_grid().get_shape(), local_extent,
                              context.get_partition() & dimension_mask};
  for (int mu = 0; mu < kDims; ++mu) decomposition.global[mu] *= decomposition.grid[mu];
  return decomposition;
}

}  // namespace

Geometry make_geometry(const Decomposition& decomposition, const Coord& grid_position) {
  Coord origin{};
  for (int mu = 0; mu < kDims; ++mu) origin[mu] = grid_position[mu] * decomposition.local[mu];
  return {decomposition.global, decomposition.local, origin, decomposition.partition};
}

Lattice::Lattice(Context& context, const Coord& local_extent, SiteOrder order, int dimension_mask)
    : context_(context),
      order_(order),
      geometry_(make_geometry(make_lattice_decomposition(context, local_extent, dimension_mask),
                              context.get_grid().get_position())) {
  if (is_checkerboarded() && std::ranges::any_of(local_extent, [](int extent) { return extent % 2 != 0; }))
    throw std::invalid_argument(
        fmt::format("a checkerboard needs even extents, but local_extent is {}", format_extent(local_extent)));
}

// Between two uses of a site, a stencil passes over two layers of its tile, each of which has half of the sites.
const Stencil& Lattice::get_stencil(int subset, Precision precision, std::size_t bytes_per_site) {
  if ((subset == kAllSites) == is_checkerboarded())
    throw std::invalid_argument(fmt::format("subset {} does not match the site order of the lattice", subset));
  const Executor& executor = context_.get_executor();
  const VectorShape shape = executor.get_item_shape(precision);
  const Coord& local = geometry_.get_local_extent();
  const std::size_t max_depth =
      bytes_per_site > 0 ? executor.get_cache_bytes() / (bytes_per_site * local[0] * local[1]) : local[2];
  const auto tile_count = static_cast<int>((local[2] - 1) / std::max<std::size_t>(max_depth, 2) + 1);
  const Traversal traversal{(local[2] - 1) / tile_count + 1, executor.get_chunk_count()};
  return stencils_.try_emplace({subset, shape, traversal}, context_, geometry_, subset, shape, traversal).first->second;
}

}  // namespace invert
