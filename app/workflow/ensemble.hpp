// The list of a run's gauge fields.
#pragma once

#include <stdexcept>

#include "app/options/options.hpp"
#include "comms/communicator.hpp"

namespace invert {

struct Configuration {
  std::string name;
  std::string origin;                    // a description
  std::optional<std::string> path;       // of its file
  int sweeps = 0;                        // since the start of a Markov chain
  std::optional<std::string> save_path;  // of --save-gauge
  std::string saved_suffix;  // of the origin and the fingerprint in that file: the gauge to which it is fixed

  // Requires --save-gauge.
  const std::string& get_save_path() const {
    if (!save_path) throw std::logic_error("the configuration " + name + " has no save_path");
    return *save_path;
  }
};

// Throws a UsageError if two would be saved under one name.
std::vector<Configuration> list_configurations(const Options& options);

// The lattice is that of the first file that can be read, unless the flags give it. Collective; throws a UsageError, or
// a CollectiveError if no file can be read.
Decomposition decompose_job(const Options& options, const Communicator& ranks);

}  // namespace invert
