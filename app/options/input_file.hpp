// Reads a TOML input file into the arguments that the same flags would have on a command line.
#pragma once

#include <string>
#include <vector>

namespace invert {

struct InputEntry {
  std::string key;
  std::vector<std::string> values;
  unsigned line;
};

// Whether the values of this key, or flag, are file names.
inline bool is_path_key(std::string_view key) {
  return key == "load-gauge" || key == "save-gauge" || key == "report" || key == "output";
}

// QUDA's ignored mg-* keys are valid too, and have no values.
// Throws a UsageError with the line of the error; for an unknown key, also with the nearest of `valid_keys`.
std::vector<InputEntry> read_input_file(const std::string& path, const std::vector<std::string>& valid_keys);

}  // namespace invert
