#include "io/blocks.hpp"

#include <atomic>
#include <exception>

namespace invert {

ContiguousRanges::ContiguousRanges(const Geometry& geometry, int max_site_count)
    : geometry_(geometry), length_(geometry.get_local_extent()[0]) {
  const Coord& local = geometry.get_local_extent();
  for (int mu = 1;
       mu < kDims && local[mu - 1] == geometry.get_global_extent()[mu - 1] && length_ * local[mu] <= max_site_count;
       ++mu) {
    length_ *= local[mu];
  }
}

Geometry select_time_slices(const Geometry& geometry, int first, int count) {
  Coord extent = geometry.get_local_extent();
  Coord origin = geometry.get_origin();
  extent[kTime] = count;
  origin[kTime] += first;
  return {geometry.get_global_extent(), extent, origin, 0};
}

void parallel_for(int count, const std::function<void(int)>& task) {
  std::exception_ptr failure;
  std::atomic<int> first_failed = count;
#pragma omp parallel for schedule(static)
  for (int n = 0; n < count; ++n) {
    try {
      if (n < first_failed) task(n);
    } catch (...) {
#pragma omp critical
      if (n < first_failed) {
        first_failed = n;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace invert
