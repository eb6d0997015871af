// Every rank computes the same assignment from the gathered host indices.
#include "comms/process_grid.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace invert {
namespace {

Coord reverse_coordinate(const Coord& x) { return {x[3], x[2], x[1], x[0]}; }

Coord from_time_fastest(int index, const Coord& extent) {
  return reverse_coordinate(from_lexicographic(index, reverse_coordinate(extent)));
}

Coord divide_extents(Coord a, const Coord& b) {
  for (int mu = 0; mu < kDims; ++mu) a[mu] /= b[mu];
  return a;
}

// The block of `count` ranks that divides `shape` and has the minimum surface to other blocks.
Coord find_compact_block(int count, const Coord& shape, const Coord& local_extent) {
  Coord best{1, 1, 1, 1};
  std::int64_t min_surface = INT64_MAX;
  for (const Coord& block : list_factorisations(count)) {
    Coord extent{};
    bool divides_shape = true;
    for (int mu = 0; mu < kDims; ++mu) {
      divides_shape = divides_shape && shape[mu] % block[mu] == 0;
      extent[mu] = block[mu] * local_extent[mu];
    }
    const std::int64_t surface = count_partitioned_face_sites(extent, divide_extents(shape, block));
    if (divides_shape && surface < min_surface) {
      min_surface = surface;
      best = block;
    }
  }
  return best;
}

}  // namespace

std::vector<Coord> list_factorisations(int count) {
  std::vector<int> divisors;
  for (int d = 1; d <= count; ++d) {
    if (count % d == 0) divisors.push_back(d);
  }
  std::vector<Coord> factorisations;
  for (const int x : divisors) {
    for (const int y : divisors) {
      if (count / x % y != 0) continue;
      for (const int z : divisors) {
        if (count / x / y % z == 0) factorisations.push_back({x, y, z, count / x / y / z});
      }
    }
  }
  return factorisations;
}

std::int64_t count_partitioned_face_sites(const Coord& extent, const Coord& shape) {
  std::int64_t surface = 0;
  for (int mu = 0; mu < kDims; ++mu) {
    if (shape[mu] > 1) surface += 2 * compute_volume(extent) / extent[mu];
  }
  return surface;
}

std::vector<Coord> arrange_ranks(const Coord& shape, const Coord& local_extent, RankOrder order,
                                 const std::vector<int>& host_of_rank) {
  const auto count = static_cast<int>(host_of_rank.size());
  std::vector<Coord> positions(count);
  if (order != RankOrder::kCompact) {
    for (int rank = 0; rank < count; ++rank) {
      positions[rank] = order == RankOrder::kRow ? from_lexicographic(rank, shape) : from_time_fastest(rank, shape);
    }
    return positions;
  }

  // If hosts differ in rank count, each holds several blocks whose size is the greatest common divisor.
  std::map<int, std::vector<int>> ranks_of_host;
  for (int rank = 0; rank < count; ++rank) ranks_of_host[host_of_rank[rank]].push_back(rank);
  int block_size = 0;
  for (const auto& [host, ranks] : ranks_of_host) block_size = std::gcd(block_size, static_cast<int>(ranks.size()));
  const Coord block = find_compact_block(block_size, shape, local_extent);

  int index = 0;
  for (const auto& [host, ranks] : ranks_of_host) {
    for (const int rank : ranks) {
      const Coord outer = from_time_fastest(index / block_size, divide_extents(shape, block));
      const Coord inner = from_time_fastest(index % block_size, block);
      for (int mu = 0; mu < kDims; ++mu) positions[rank][mu] = outer[mu] * block[mu] + inner[mu];
      ++index;
    }
  }
  return positions;
}

ProcessGrid::ProcessGrid(Communicator ranks, const Coord& shape, const Coord& local_extent, RankOrder order)
    : ranks_(std::move(ranks)),
      host_ranks_(ranks_.split_by_host()),
      shape_(shape),
      // A host is identified by its lowest rank.
      positions_(arrange_ranks(shape, local_extent, order,
                               ranks_.gather(static_cast<int>(host_ranks_.min(ranks_.get_rank()))))) {
  for (int face = 0; face < kFaces; ++face) {
    const int mu = get_face_dimension(face);
    Coord neighbour = shift_coordinate(get_position(), face);
    neighbour[mu] = (neighbour[mu] + shape[mu]) % shape[mu];
    neighbours_[face] = static_cast<int>(std::ranges::find(positions_, neighbour) - positions_.begin());
  }
}

}  // namespace invert
