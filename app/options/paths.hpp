// Expands the globs and number ranges in file names.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace invert {

// `names`, taken relative to `directory`, with each glob replaced by its matches (cfg.90 before cfg.100). Throws a
// UsageError for a glob that matches nothing.
std::vector<std::string> expand_globs(const std::filesystem::path& directory, const std::vector<std::string>& names);

// Each pattern with each of first, first + step, ... last in place of its last {} or {:0N}. Throws a UsageError.
std::vector<std::string> expand_range(const std::vector<std::string>& patterns, int first, int last, int step);

}  // namespace invert
