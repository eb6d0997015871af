#include "app/workflow/merged_record.hpp"

#include <ranges>
#include <set>

namespace invert {
namespace {

constexpr std::size_t kAbsent = -1;

std::vector<std::size_t> find_entries(const ResultLayout::Axis& entries, const ResultLayout::Axis& axis) {
  std::vector<std::size_t> indices;
  for (const std::string& entry : entries) {
    const auto match = std::ranges::find(axis, entry);
    indices.push_back(match != axis.end() ? match - axis.begin() : kAbsent);
  }
  return indices;
}

struct CorrelatorIndex {
  std::size_t sink;
  std::size_t first_mass;
  std::size_t second_mass;
  std::size_t momentum;

  bool is_present() const {
    return !std::ranges::contains(std::array{sink, first_mass, second_mass, momentum}, kAbsent);
  }

  // In units of the time extent.
  std::size_t get_offset(const ResultLayout& layout, std::size_t channel_count, std::size_t channel) const {
    const std::size_t pair = (sink * layout.masses.size() + first_mass) * layout.masses.size() + second_mass;
    return (pair * channel_count + channel) * layout.momenta.size() + momentum;
  }
};

// Where a part has the entries of the merged layout.
struct PartIndices {
  const TaskRecord* part;
  std::vector<std::size_t> masses;
  std::vector<std::size_t> sinks;
  std::vector<std::size_t> momenta;

  CorrelatorIndex find_correlator(const CorrelatorIndex& index) const {
    return {sinks[index.sink], masses[index.first_mass], masses[index.second_mass], momenta[index.momentum]};
  }
};

class RecordMerger {
 public:
  RecordMerger(const ResultLayout& layout, std::span<const TaskRecord> parts, std::size_t time_count)
      : layout_(layout), time_count_(time_count), record_{.layout = layout} {
    for (const TaskRecord& part : parts) {
      parts_.push_back({&part, find_entries(layout.masses, part.layout.masses),
                        find_entries(layout.sinks, part.layout.sinks),
                        find_entries(layout.momenta, part.layout.momenta)});
    }
    if (!parts.empty()) record_.inputs = parts.back().inputs;
  }

  MergedRecord run() {
    merge_correlators();
    for (std::size_t mass = 0; mass < layout_.masses.size(); ++mass) merge_solve(mass);
    merge_error_bounds();
    return {std::move(record_),
            {{masses_.begin(), masses_.end()}, {sinks_.begin(), sinks_.end()}, {momenta_.begin(), momenta_.end()}}};
  }

 private:
  void add_missing(const CorrelatorIndex& index) {
    masses_.insert({index.first_mass, index.second_mass});
    sinks_.insert(index.sink);
    momenta_.insert(index.momentum);
  }

  void merge_correlators() {
    const std::size_t mass_count = layout_.masses.size();
    const std::size_t momentum_count = layout_.momenta.size();
    const std::size_t count = layout_.sinks.size() * mass_count * mass_count * momentum_count;
    for (const ChannelGroup& group : kChannelGroups)
      record_.correlators.emplace_back(parts_.empty() ? 0 : count * group.count * time_count_);
    for (std::size_t entry = 0; entry < count; ++entry) {
      const std::size_t pair = entry / momentum_count;
      merge_correlator(
          {pair / mass_count / mass_count, pair / mass_count % mass_count, pair % mass_count, entry % momentum_count});
    }
  }

  void merge_correlator(const CorrelatorIndex& index) {
    const auto source =
        std::ranges::find_if(parts_, [&](const PartIndices& part) { return part.find_correlator(index).is_present(); });
    if (source == parts_.end()) return add_missing(index);
    const CorrelatorIndex source_index = source->find_correlator(index);
    for (std::size_t group = 0; group < kChannelGroups.size(); ++group) {
      const std::size_t channel_count = kChannelGroups[group].count;
      for (std::size_t channel = 0; channel < channel_count; ++channel) {
        const std::size_t from = source_index.get_offset(source->part->layout, channel_count, channel) * time_count_;
        const std::size_t to = index.get_offset(layout_, channel_count, channel) * time_count_;
        std::copy_n(&source->part->correlators[group][from], time_count_, &record_.correlators[group][to]);
      }
    }
  }

  void merge_solve(std::size_t mass) {
    for (const PartIndices& indices : parts_) {
      const TaskRecord& part = *indices.part;
      if (const auto solve = part.solves.find(indices.masses[mass]); solve != part.solves.end())
        record_.solves.insert_or_assign(mass, solve->second);
      if (const auto location = part.propagators.find(indices.masses[mass]); location != part.propagators.end())
        record_.propagators.insert_or_assign(mass, location->second);
    }
    if (layout_.has_propagators && !record_.propagators.contains(mass)) add_missing({0, mass, mass, 0});
  }

  // The dataset is left out unless all of it is known.
  void merge_error_bounds() {
    for (std::size_t row = 0; row < layout_.sinks.size() * layout_.masses.size(); ++row) {
      const std::size_t sink = row / layout_.masses.size();
      const std::size_t mass = row % layout_.masses.size();
      const auto candidates = parts_ | std::views::reverse;
      const auto source = std::ranges::find_if(candidates, [&](const PartIndices& indices) {
        return !indices.part->error_bound.empty() && indices.sinks[sink] != kAbsent && indices.masses[mass] != kAbsent;
      });
      if (source == candidates.end()) return record_.error_bound.clear();
      const std::size_t source_row = source->sinks[sink] * source->part->layout.masses.size() + source->masses[mass];
      std::copy_n(&source->part->error_bound[source_row * time_count_], time_count_,
                  std::back_inserter(record_.error_bound));
    }
  }

  const ResultLayout& layout_;
  std::size_t time_count_;
  std::vector<PartIndices> parts_;
  TaskRecord record_;
  // Of the missing correlators.
  std::set<std::size_t> masses_;
  std::set<std::size_t> sinks_;
  std::set<std::size_t> momenta_;
};

}  // namespace

MergedRecord merge_records(const ResultLayout& layout, std::span<const TaskRecord> parts, std::size_t time_count) {
  return RecordMerger(layout, parts, time_count).run();
}

}  // namespace invert
