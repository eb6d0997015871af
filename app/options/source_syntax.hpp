// The syntax of --source and --sink. The same text names result files and appears in reports.
#pragma once

#include <optional>
#include <string>

#include "measure/source.hpp"

namespace invert {

// A source as the user names it, for all configurations.
struct SourceSpec : Source {
  std::optional<int> draw;  // which of the random positions of a configuration replaces `position`
  // For a kField. `path` is as given, and relative to `directory`.
  std::string path;
  std::string dataset;
  std::string directory;
};

// These throw a UsageError if `text` is malformed or its smearing is invalid.
SourceSpec parse_source(const std::string& text);
GaussianSmearingParameters parse_sink(const std::string& text);

std::string to_string(const SourceSpec& source);
// The start of the names of its result files.
std::string to_file_name(const SourceSpec& source);
std::string to_string(const GaussianSmearingParameters& sink);

}  // namespace invert
