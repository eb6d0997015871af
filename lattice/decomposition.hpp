// The decomposition of a lattice into one block for each rank: global = grid * local in each dimension.
#pragma once

#include <optional>

#include "comms/coord.hpp"

namespace invert {

constexpr int kMaxExtent = 4096;
// Local indices have 32 bits. No rank has the memory for this many sites.
constexpr std::int64_t kMaxLocalVolume = std::int64_t{1} << 30;

struct Decomposition {
  Coord global;
  Coord grid;
  Coord local;
  int partition;  // bit mu: halos are exchanged along mu
};

// The extents that the caller specifies. At least one of `global` and `local` is needed.
struct DecompositionRequest {
  std::optional<Coord> global;
  std::optional<Coord> local;
  std::optional<Coord> grid;
  int extra_partition = 0;
};

// Without request.grid, minimises the surface. An invalid request throws a UsageError that lists the valid grids.
Decomposition decompose(const DecompositionRequest& request, int ranks);

}  // namespace invert
