#include "solver/multigrid/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "comms/text.hpp"
#include "dirac/algebra/spinor.hpp"

namespace invert {
namespace {

constexpr int kSpinorVectorCount = 24;
constexpr int kCoarseVectorCount = 32;
constexpr double kSpinorBlockVolume = 256;
constexpr double kMaxCoarseBlockVolume = 64;
constexpr int kMinCoarseVolume = 16;    // of level 1, in sites of the whole lattice
constexpr int kMinDividedVolume = 4;    // a level with fewer sites per rank is replicated before it is coarsened
constexpr int kMaxLatencyVolume = 512;  // a GPU applies an operator of this many sites within the latency of a halo

// The unknowns of a level that is inverted as a dense matrix, in 8 size^3 flops.
std::int64_t get_max_dense_size(const Geometry& geometry, bool is_gpu) {
  return is_gpu || geometry.get_volume() >= 1 << 19 ? 2048 : 1024;
}

// The divisors of `extent` that come nearest to a hypercube of `target_volume`, among the blocks with a volume from
// `min_volume` to `max_volume`. An odd coarse extent is avoided, since fewer of its sites can be eliminated.
std::optional<Coord> select_block(const Coord& extent, const Coord& global, double target_volume, double min_volume,
                                  double max_volume) {
  std::array<std::vector<int>, kDims> divisors;
  Coord counts{};
  for (int mu = 0; mu < kDims; ++mu) {
    for (int divisor = 1; divisor <= extent[mu]; ++divisor) {
      if (extent[mu] % divisor == 0) divisors[mu].push_back(divisor);
    }
    counts[mu] = static_cast<int>(divisors[mu].size());
  }
  std::optional<Coord> best;
  double min_cost = HUGE_VAL;
  for (std::int64_t choice = 0; choice < compute_volume(counts); ++choice) {
    Coord block = from_lexicographic(choice, counts);
    double cost = 0;
    for (int mu = 0; mu < kDims; ++mu) {
      block[mu] = divisors[mu][block[mu]];
      const int coarse_extent = global[mu] / block[mu];
      cost += square(std::log(block[mu]) - std::log(target_volume) / kDims) + (coarse_extent % 2 != 0 ? 0.1 : 0);
    }
    const auto volume = static_cast<double>(compute_volume(block));
    cost += square(std::log(volume / target_volume));
    if (volume < min_volume || volume > max_volume || cost >= min_cost - 1e-9) continue;
    min_cost = cost;
    best = block;
  }
  return best;
}

class Planner {
 public:
  Planner(const MultigridOptions& options, const Geometry& geometry, bool is_gpu)
      : options_(options),
        geometry_(geometry),
        is_gpu_(is_gpu),
        max_dense_size_(get_max_dense_size(geometry, is_gpu)) {}

  std::expected<std::vector<MultigridLevel>, std::string> run() {
    levels_ = {{.extent = geometry_.get_global_extent(), .component_count = kSpinColours}};
    while (needs_coarser_level()) {
      if (const std::optional<std::string> error = coarsen()) return std::unexpected(*error);
    }
    MultigridLevel& coarsest = levels_.back();
    coarsest.is_dense = get_size(coarsest) <= max_dense_size_;
    coarsest.is_replicated = coarsest.is_replicated || (coarsest.is_dense && geometry_.get_partition() != 0);
    return levels_;
  }

 private:
  static std::int64_t get_size(const MultigridLevel& level) {
    return compute_volume(level.extent) * level.component_count;
  }
  int get_index() const { return static_cast<int>(levels_.size()) - 1; }

  bool needs_coarser_level() const {
    if (options_.level_count) return std::ssize(levels_) < *options_.level_count;
    return get_index() == 0 || get_size(levels_.back()) > max_dense_size_ ||
           options_.blocks.lower_bound(get_index()) != options_.blocks.end() ||
           options_.vector_counts.lower_bound(get_index()) != options_.vector_counts.end();
  }

  // The sites of `level` that one rank holds.
  Coord get_local_extent(const MultigridLevel& level) const {
    Coord local = level.extent;
    for (int mu = 0; !level.is_replicated && mu < kDims; ++mu)
      local[mu] /= geometry_.get_global_extent()[mu] / geometry_.get_local_extent()[mu];
    return local;
  }

  // Divides the way down to a dense level evenly among the remaining steps.
  double select_coarse_block_volume(const MultigridLevel& level) const {
    const double ratio = std::max(2.0, static_cast<double>(compute_volume(level.extent) * 2 * level.vector_count) /
                                           static_cast<double>(max_dense_size_));
    const double step_count = options_.level_count
                                  ? *options_.level_count - 1 - get_index()
                                  : std::ceil(std::log(ratio) / std::log(kMaxCoarseBlockVolume) - 1e-9);
    return std::clamp(std::pow(ratio, 1 / step_count), 2.0, 2 * kMaxCoarseBlockVolume);
  }

  std::optional<Coord> select_level_block(const MultigridLevel& level) const {
    const Coord local = get_local_extent(level);
    const auto volume = static_cast<double>(compute_volume(level.extent));
    const double min_volume = 4.0 * level.vector_count / level.component_count;
    if (get_index() == 0)
      return select_block(local, level.extent, kSpinorBlockVolume, std::max(16.0, min_volume),
                          volume / kMinCoarseVolume);
    const double target = select_coarse_block_volume(level);
    // A block that falls just short of the target would add a level.
    if (const auto block = select_block(local, level.extent, target, std::max(min_volume, target - 1e-6),
                                        3 * std::max(min_volume, target)))
      return block;
    return select_block(local, level.extent, target, std::max(min_volume, 2.0), volume);
  }

  std::optional<std::string> coarsen() {
    const int index = get_index();
    MultigridLevel& level = levels_.back();
    const auto stated_count = options_.vector_counts.find(index);
    const auto stated_block = options_.blocks.find(index);
    level.vector_count = stated_count != options_.vector_counts.end()
                             ? stated_count->second
                             : (index == 0 ? kSpinorVectorCount : std::min(kCoarseVectorCount, level.component_count));
    const auto divides_local_extent = [&](const Coord& block) {
      return std::ranges::equal(get_local_extent(level), block,
                                [](int extent, int size) { return extent % size == 0; });
    };
    if (index > 0 && geometry_.get_partition() != 0) {
      level.is_replicated = level.is_replicated || compute_volume(get_local_extent(level)) < kMinDividedVolume ||
                            (is_gpu_ && compute_volume(level.extent) <= kMaxLatencyVolume) ||
                            (stated_block != options_.blocks.end() && !divides_local_extent(stated_block->second));
    }

    const std::optional<Coord> block =
        stated_block != options_.blocks.end() ? stated_block->second : select_level_block(level);
    if (!block) {
      return fmt::format("the lattice {} of level {} is too small to coarsen{}", format_extent(level.extent), index,
                         index == 0 ? "; `method` mg needs at least 256 sites" : "; lower `level_count`");
    }
    if (!divides_local_extent(*block)) {
      return fmt::format("`blocks` {} of level {} does not divide its local extents {}", format_extent(*block), index,
                         format_extent(get_local_extent(level)));
    }
    // The test vectors are determined by their even sites.
    const std::int64_t max_count = compute_volume(*block) * level.component_count / 4;
    if (level.vector_count > max_count) {
      return fmt::format("`blocks` {} of level {} has room for {} test vectors, but `vector_counts` is {}",
                         format_extent(*block), index, max_count, level.vector_count);
    }
    level.block = *block;
    MultigridLevel coarse{
        .extent = level.extent, .component_count = 2 * level.vector_count, .is_replicated = level.is_replicated};
    for (int mu = 0; mu < kDims; ++mu) coarse.extent[mu] /= level.block[mu];
    levels_.push_back(coarse);
    return std::nullopt;
  }

  const MultigridOptions& options_;
  const Geometry& geometry_;
  bool is_gpu_;
  std::int64_t max_dense_size_;
  std::vector<MultigridLevel> levels_;
};

}  // namespace

std::expected<std::vector<MultigridLevel>, std::string> plan_levels(const MultigridOptions& options,
                                                                    const Geometry& geometry, bool is_gpu) {
  return Planner(options, geometry, is_gpu).run();
}

}  // namespace invert
