// Combines the result files of one task into the layout of a run, and finds what none of them has.
#pragma once

#include "app/workflow/task_record.hpp"

namespace invert {

// Indices into a layout. All missing correlators are among those of these pairs of masses, sinks and momenta.
struct MissingResults {
  std::vector<std::size_t> masses;
  std::vector<std::size_t> sinks;
  std::vector<std::size_t> momenta;
};

struct MergedRecord {
  TaskRecord record;
  MissingResults missing;

  bool is_complete() const { return missing.masses.empty(); }
};

// A correlator comes from the first of `parts` that has it, so that a finished value never changes. Everything else
// comes from the last.
MergedRecord merge_records(const ResultLayout& layout, std::span<const TaskRecord> parts, std::size_t time_count);

}  // namespace invert
