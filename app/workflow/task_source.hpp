// A --source on one configuration: its drawn position, or its file.
#pragma once

#include "app/workflow/job.hpp"

namespace invert {

// Empty unless `source` is read from a file.
std::string get_source_path(const SourceSpec& source, const Configuration& configuration);

// Draws a random position from --seed and `gauge_checksum`, among the slices on which quarks do not vanish.
Source locate_source(const SourceSpec& source, const Options& options, const Coord& lattice,
                     std::uint64_t gauge_checksum);

struct SourceFile {
  api::Propagator values;
  std::uint64_t checksum;
  std::string fingerprint;
};

// Collective; throws a CollectiveError.
SourceFile read_source_file(Job& job, const SourceSpec& source, const Configuration& configuration);

}  // namespace invert
