// The CPU's loop over sites. Everything is inlined into functions that are templates of their instruction set, so the
// linker cannot substitute the code of one set for that of another.
#pragma once

#include <numeric>

#include "lattice/executor/cpu_sites.hpp"
#include "lattice/executor/launch.hpp"

namespace invert {

// The right-hand sides alternate in blocks of this many items: few enough that the links stay in the cache, and enough
// that neighbouring items find each other's data there.
constexpr int kItemsPerBlock = 8;
// With fewer sites per thread, most neighbours are in another core's cache, so threads divide the right-hand sides
// first.
constexpr int kMinSitesPerThread = 2048;

consteval int get_vector_bytes(InstructionSet set) {
  if (set == InstructionSet::kSimd128) return 16;
  return set == InstructionSet::kAvx2 ? 32 : 64;
}

template <InstructionSet Set, class Formats, class Kernel>
consteval int get_lane_count() {
  constexpr bool kSimd = requires { Kernel::kSimd; };
  return kSimd ? get_vector_bytes(Set) / sizeof(typename Formats::Widest) : 1;
}

// For up to kMaxRhsCount right-hand sides, from `first_rhs` on.
template <InstructionSet Set, class Formats, class Kernel>
__attribute__((flatten, noinline)) void run_site_loop(const Kernel kernel, const Launch& launch, int first_rhs,
                                                      int chunk, int chunk_count) {
  constexpr int kLanes = get_lane_count<Set, Formats, Kernel>();
  using Sites = CpuSites<get_vector_bytes(Set), kLanes>;
  using Result = decltype(kernel(Formats{}, Sites{}, 0));
  const int rhs_count = std::min(launch.rhs_count - first_rhs, kMaxRhsCount);
  const int sum_count = launch.partials.sum_count;
  const int* const starts = launch.sites.item_starts;
  const std::int64_t item_count = (launch.sites.count + kLanes - 1) / kLanes;
  const int group_count =
      launch.sites.count <= kMinSitesPerThread * chunk_count ? std::gcd(launch.rhs_count, chunk_count) : 1;
  const auto get_first_item = [&](int index) {
    return static_cast<int>(item_count * index / (chunk_count / group_count));
  };
  const int last = get_first_item(chunk / group_count + 1);

  std::array<typename Sites::template Number<double>, std::size_t{kMaxRhsCount} * kMaxSumCount> sums;
  for (int value = 0; value < rhs_count * sum_count; ++value) sums[value] = 0.0;
  const auto run_item = [&](const Sites& sites, int rhs) {
    if constexpr (std::is_void_v<Result>) {
      kernel(Formats{}, sites, first_rhs + rhs);
    } else {
      Result terms = kernel(Formats{}, sites, first_rhs + rhs);
      INVERT_UNROLL
      for (int k = 0; k < static_cast<int>(terms.size()); ++k) {
        if (k < sum_count) sums[rhs * sum_count + k] = sums[rhs * sum_count + k] + cast_values<double>(terms[k]);
      }
    }
  };

  for (int first = get_first_item(chunk / group_count); first < last; first += kItemsPerBlock) {
    for (int rhs = 0; rhs < rhs_count; ++rhs) {
      if ((first_rhs + rhs) % group_count != chunk % group_count || should_skip(kernel, first_rhs + rhs)) continue;
      for (int item = first; item < std::min(first + kItemsPerBlock, last); ++item) {
        run_item({starts != nullptr ? starts[item] : item * kLanes}, rhs);
      }
    }
  }
  for (int value = 0; value < rhs_count * sum_count; ++value) {
    launch.partials(first_rhs * sum_count + value, launch.partials.first_row + chunk) = sum_lanes(sums[value]);
  }
}

template <InstructionSet Set, class Kernel>
void run_cpu_chunk(const void* kernel, const Launch& launch, int chunk, int chunk_count) {
  const Kernel& typed = *static_cast<const Kernel*>(kernel);
  dispatch_formats(typed, [&]<class F>(F /*formats*/) {
    using Sites = CpuSites<get_vector_bytes(Set), get_lane_count<Set, F, Kernel>()>;
    for (int first = 0; first < launch.rhs_count; first += kMaxRhsCount) {
      if constexpr (requires { typename Kernel::template CpuFormats<F, Sites>; }) {
        run_site_loop<Set, typename Kernel::template CpuFormats<F, Sites>>(typed, launch, first, chunk, chunk_count);
      } else {
        run_site_loop<Set, F>(typed, launch, first, chunk, chunk_count);
      }
    }
  });
  fence_nontemporal_stores();
}

}  // namespace invert
