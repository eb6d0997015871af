// The lattice of a coarse operator, of any extent. A vector on it is BlockMatrices with one block for each site and one
// column for each right-hand side.
//
// The even sites come first. No two odd sites are neighbours: where an odd extent would break that, the last layer of
// sites counts as even. A direction of extent 1 has no neighbours.
#pragma once

#include "lattice/dense/block_matrices.hpp"
#include "lattice/geometry.hpp"

namespace invert {

class CoarseLattice {
 public:
  // If `is_replicated`, every rank holds all sites. Otherwise the process grid must divide `global_extent`.
  CoarseLattice(Context& context, const Coord& global_extent, bool is_replicated);

  Context& get_context() const { return context_; }
  const Geometry& get_geometry() const { return geometry_; }
  bool is_replicated() const { return is_replicated_; }

  // `subset` is kEven, kOdd or kAllSites.
  int get_first_site(int subset) const { return subset == kOdd ? even_count_ : 0; }
  int get_site_count(int subset = kAllSites) const {
    return subset == kEven ? even_count_ : geometry_.get_volume() - get_first_site(subset);
  }

  // For local coordinates, which get_parity() also accepts one step outside the block.
  int get_parity(const Coord& x) const;
  int get_index(const Coord& x) const { return indices_[to_lexicographic(x, geometry_.get_local_extent())]; }
  const Coord& get_coordinates(int index) const { return coordinates_[index]; }
  bool has_neighbours(int face) const { return geometry_.get_global_extent()[get_face_dimension(face)] > 1; }
  // The neighbour within the block, taken as periodic.
  int get_local_neighbour(int index, int face) const;

  // In device memory: the index of each site in lexicographic order, and the coordinates of each index.
  const int* get_device_indices() const { return get_data_as<int>(device_indices_); }
  const Coord* get_device_coordinates() const { return get_data_as<Coord>(device_coordinates_); }

  BlockMatrices make_vector(int subset, int component_count, int rhs_count) const {
    return {context_, {component_count, rhs_count, get_site_count(subset)}};
  }

 private:
  Context& context_;
  bool is_replicated_;
  Geometry geometry_;
  int even_count_ = 0;
  std::vector<Coord> coordinates_;
  std::vector<int> indices_;
  Buffer device_indices_;
  Buffer device_coordinates_;
};

// Moves blocks between a lattice that is divided among the ranks and its replica on each of them.
class Replicator {
 public:
  // Collective, as is gather().
  Replicator(const CoarseLattice& divided, const CoarseLattice& replica);

  void gather(BlockMatrices& replicated, const BlockMatrices& divided) const;
  void select_own(BlockMatrices& divided, const BlockMatrices& replicated) const {
    divided.copy_blocks(replicated.get_view(), divided.get_shape().block_count, get_data_as<int>(own_indices_));
  }

 private:
  std::vector<int> indices_;  // in the replica, of the sites of each rank
  Buffer own_indices_;
};

}  // namespace invert
