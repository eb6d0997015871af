#include "lattice/stencil/gather_table_builder.hpp"

#include <algorithm>
#include <numeric>

namespace invert {

GatherTableBuilder::GatherTableBuilder(std::size_t entry_count, VectorShape shape)
    : shape_(shape), segments_(entry_count), shuffle_(static_cast<std::size_t>(shape.lanes) * shape.words_per_lane) {
  std::ranges::iota(shuffle_, 0);
  shuffles_ = shuffle_;
}

void GatherTableBuilder::set_entry(std::size_t entry, std::span<const Neighbour> sources) {
  const auto count = static_cast<int>(sources.size());
  unsigned assigned_lanes = 0;
  for (int lane = 0; lane < count; ++lane) {
    if ((assigned_lanes >> lane & 1) != 0) continue;
    GatherSegment segment{.site = sources[lane].index / shape_.lanes * shape_.lanes, .crosses = sources[lane].crosses};
    int identity_lane_count = 0;
    std::ranges::fill(shuffle_, -1);
    for (int other = lane; other < count; ++other) {
      const int from = sources[other].index - segment.site;
      if (from < 0 || from >= shape_.lanes || sources[other].crosses != sources[lane].crosses) continue;
      assigned_lanes |= 1U << other;
      identity_lane_count += from == other ? 1 : 0;
      std::iota(&shuffle_[get_first_word(other)], &shuffle_[get_first_word(other)] + shape_.words_per_lane,
                get_first_word(from));
    }
    if (identity_lane_count < count) segment.shuffle = intern_shuffle();
    if (lane > 0) {
      segments_[entry].next = static_cast<int>(segments_.size());
      entry = segments_.size();
      segments_.emplace_back();
    }
    segments_[entry] = segment;
  }
}

std::uint32_t GatherTableBuilder::intern_shuffle() {
  const auto [position, is_new] = shuffle_indices_.try_emplace(shuffle_, shuffle_indices_.size() + 1);
  if (is_new) shuffles_.insert(shuffles_.end(), shuffle_.begin(), shuffle_.end());
  return position->second;
}

void GatherTableBuilder::set_entries(std::span<const Neighbour> sources) {
  const std::size_t lanes = shape_.lanes;
  for (std::size_t first = 0; first < sources.size(); first += lanes)
    set_entry(first / lanes, sources.subspan(first, std::min(lanes, sources.size() - first)));
}

}  // namespace invert
