// Builds the tables of gather_table.hpp from the site that each lane reads.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "lattice/stencil/gather_table.hpp"

namespace invert {

struct VectorShape {
  int lanes = 1;
  int words_per_lane = 1;  // 32-bit words

  auto operator<=>(const VectorShape&) const = default;
};

class GatherTableBuilder {
 public:
  GatherTableBuilder(std::size_t entry_count, VectorShape shape);

  // `sources` has an element for each lane that holds a real site. The other lanes receive arbitrary finite data.
  void set_entry(std::size_t entry, std::span<const Neighbour> sources);
  // Sets all entries, such that site n reads sources[n].
  void set_entries(std::span<const Neighbour> sources);

  std::span<const GatherSegment> get_segments() const { return segments_; }
  std::span<const std::int32_t> get_shuffles() const { return shuffles_; }

 private:
  int get_first_word(int lane) const { return lane * shape_.words_per_lane; }
  std::uint32_t intern_shuffle();

  VectorShape shape_;
  std::vector<GatherSegment> segments_;
  std::vector<std::int32_t> shuffle_;  // the one being built
  std::vector<std::int32_t> shuffles_;
  std::map<std::vector<std::int32_t>, std::uint32_t> shuffle_indices_;
};

}  // namespace invert
