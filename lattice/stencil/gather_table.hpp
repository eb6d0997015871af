// The tables that list the sites of a launch, and the source sites from which each work item gathers.
// Read by nvcc: C++20 only.
#pragma once

#include <cstdint>
#include <utility>

#include "lattice/geometry.hpp"

namespace invert {

// Calls visit(face) with each face as a compile-time constant.
template <int Face = 0, class Visit>
INVERT_INLINE void for_each_face(Visit visit) {
  visit(std::integral_constant<int, Face>{});
  if constexpr (Face + 1 < kFaces) for_each_face<Face + 1>(visit);
}

// The sites of a launch. A work item is one site on a GPU and a vector of consecutive sites on a CPU.
struct SiteSet {
  int count = 0;
  const int* item_starts = nullptr;  // the first site of each item; without it, the sites 0 .. count - 1
  bool is_reversed = false;          // a GPU then begins with the last item
};

// While a CPU works on one item, it prefetches for the one that comes this much later.
constexpr int kPrefetchDistance = 2;

// One aligned load with its shuffle. A table entry is a linked list of these, which together fill all lanes.
struct GatherSegment {
  int site = 0;                    // the first site of the source vector
  int next = 0;                    // the index of the entry's next segment, or 0
  std::uint32_t shuffle : 31 = 0;  // which source lane goes to which lane; 0 is the identity, for a sole segment
  std::uint32_t crosses : 1 = 0;   // as in Neighbour
};

struct GatherTable {
  const GatherSegment* segments = nullptr;  // entry n begins with segment n
  // One vector of 32-bit words per shuffle: each word's source, or -1 where the segment contributes nothing.
  const std::int32_t* shuffles = nullptr;
};

// How the sites of one parity find their neighbours: by arithmetic on a GPU, by entry 8 item + face on a CPU.
struct StencilView {
  Geometry geometry;
  int parity = kEven;
  GatherTable table;
  int boundary_blocks = 0;  // blocks of kSiteBlock sites that read a halo
};

}  // namespace invert
