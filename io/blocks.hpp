// Maps a rank's block of a lattice field to a file in which x runs fastest.
#pragma once

#include <functional>

#include "lattice/geometry.hpp"

namespace invert {

// Sites that are contiguous both in the block and in the file.
struct SiteRange {
  int first;
  std::int64_t global_first;
  int count;
};

// Partitions the block of `geometry` into ranges of at most `max_site_count` sites, but at least one row.
class ContiguousRanges {
 public:
  ContiguousRanges(const Geometry& geometry, int max_site_count);

  int size() const { return geometry_.get_volume() / length_; }
  SiteRange operator[](int n) const {
    return {n * length_, geometry_.get_global_index(from_lexicographic(n * length_, geometry_.get_local_extent())),
            length_};
  }

 private:
  Geometry geometry_;
  int length_;
};

// Returns the `count` time slices of `geometry` that start at local time `first`.
Geometry select_time_slices(const Geometry& geometry, int first, int count);

// Runs task(0) .. task(`count` - 1) on all threads, and rethrows the exception of the lowest failed index.
void parallel_for(int count, const std::function<void(int)>& task);

}  // namespace invert
