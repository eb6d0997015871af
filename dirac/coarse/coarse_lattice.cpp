#include "dirac/coarse/coarse_lattice.hpp"

#include <cstring>

#include "lattice/lattice.hpp"

namespace invert {
namespace {

Geometry make_coarse_geometry(const Context& context, const Coord& global, bool is_replicated) {
  if (is_replicated) return {global, global, {}, 0};
  Decomposition decomposition{global, context.get_grid().get_shape(), global, context.get_partition()};
  for (int mu = 0; mu < kDims; ++mu) decomposition.local[mu] /= decomposition.grid[mu];
  return make_geometry(decomposition, context.get_grid().get_position());
}

}  // namespace

CoarseLattice::CoarseLattice(Context& context, const Coord& global_extent, bool is_replicated)
    : context_(context),
      is_replicated_(is_replicated),
      geometry_(make_coarse_geometry(context, global_extent, is_replicated)),
      indices_(geometry_.get_volume()) {
  for (const int parity : {kEven, kOdd}) {
    even_count_ = static_cast<int>(coordinates_.size());
    for (int site = 0; site < geometry_.get_volume(); ++site) {
      const Coord x = from_lexicographic(site, geometry_.get_local_extent());
      if (get_parity(x) != parity) continue;
      indices_[site] = static_cast<int>(coordinates_.size());
      coordinates_.push_back(x);
    }
  }
  device_indices_ = context.upload<int>(indices_);
  device_coordinates_ = context.upload<Coord>(coordinates_);
}

int CoarseLattice::get_parity(const Coord& x) const {
  Coord global = geometry_.to_global(x);
  for (int mu = 0; mu < kDims; ++mu) {
    const int extent = geometry_.get_global_extent()[mu];
    global[mu] = (global[mu] + extent) % extent;
    if (extent > 1 && extent % 2 != 0 && global[mu] == extent - 1) return kEven;
  }
  return Geometry::get_parity(global);
}

int CoarseLattice::get_local_neighbour(int index, int face) const {
  const int mu = get_face_dimension(face);
  const int extent = geometry_.get_local_extent()[mu];
  Coord x = shift_coordinate(coordinates_[index], face);
  x[mu] = (x[mu] + extent) % extent;
  return get_index(x);
}

Replicator::Replicator(const CoarseLattice& divided, const CoarseLattice& replica) {
  std::vector<int> own(divided.get_site_count());
  for (int site = 0; site < std::ssize(own); ++site)
    own[site] = replica.get_index(divided.get_geometry().to_global(divided.get_coordinates(site)));
  own_indices_ = divided.get_context().upload<int>(own);
  const auto all = divided.get_context().get_ranks().gather_blocks(std::as_bytes(std::span(own)), sizeof(int));
  indices_.resize(all.size() / sizeof(int));
  std::memcpy(indices_.data(), all.data(), all.size());
}

void Replicator::gather(BlockMatrices& replicated, const BlockMatrices& divided) const {
  const Context& context = divided.get_context();
  if (context.is_estimating()) return;
  const std::size_t block_bytes = divided.get_shape().get_block_bytes();
  std::vector<std::byte> blocks(divided.get_bytes());
  context.copy_sync(blocks.data(), divided.get_view().data, blocks.size());
  const std::vector<std::byte> all = context.get_ranks().gather_blocks(blocks, block_bytes);
  blocks.resize(all.size());
  for (std::size_t i = 0; i < indices_.size(); ++i)
    std::memcpy(&blocks[indices_[i] * block_bytes], &all[i * block_bytes], block_bytes);
  context.copy_sync(replicated.get_view().data, blocks.data(), blocks.size());
}

}  // namespace invert
