// The assignment of lattice blocks to ranks.
#pragma once

#include <cstdint>
#include <vector>

#include "comms/communicator.hpp"
#include "comms/coord.hpp"
#include "comms/transport_options.hpp"

namespace invert {

// All ordered factorisations of `count` into four factors, in lexicographic order: larger factors in t come first.
std::vector<Coord> list_factorisations(int count);

// The site count of the faces of a block of `extent`, in the directions in which `shape` exceeds 1.
std::int64_t count_partitioned_face_sites(const Coord& extent, const Coord& shape);

// The grid coordinates of each rank. Ranks with the same entry in `host_of_rank` share a host.
std::vector<Coord> arrange_ranks(const Coord& shape, const Coord& local_extent, RankOrder order,
                                 const std::vector<int>& host_of_rank);

class ProcessGrid {
 public:
  // Collective. The volume of `shape` must equal the size of `ranks`.
  ProcessGrid(Communicator ranks, const Coord& shape, const Coord& local_extent, RankOrder order);

  const Communicator& get_ranks() const { return ranks_; }
  const Communicator& get_host_ranks() const { return host_ranks_; }
  const Coord& get_shape() const { return shape_; }
  const Coord& get_position() const { return positions_[ranks_.get_rank()]; }
  // The rank across `face`; the grid is periodic.
  int get_neighbour(int face) const { return neighbours_[face]; }

 private:
  Communicator ranks_;
  Communicator host_ranks_;
  Coord shape_;
  std::vector<Coord> positions_;
  std::array<int, kFaces> neighbours_{};
};

}  // namespace invert
