// What is known about a gauge field once it is loaded or generated.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dirac/gauge/observables.hpp"

namespace invert {

struct LoadedGauge {
  std::string format;                   // of the file; empty for a generated field
  GaugeObservables observables;         // the link trace is that of the links as stored
  std::uint64_t checksum = 0;           // of the links in double, without any boundary sign
  bool held_antiperiodic_sign = false;  // the file had it, and it was removed
  bool is_checksum_ignored = false;     // the checksum in the file is wrong
  std::vector<std::string> notes;       // on header values that were not verified
  std::string file_fingerprint;         // the size and times of the file before it was read
};

// The attributes of a saved gauge field.
struct GaugeMetadata {
  std::string origin;
  double plaquette;
  std::string source_fingerprint;  // of the file that was converted, if any
};

}  // namespace invert
