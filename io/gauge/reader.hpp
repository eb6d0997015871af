// Loads a gauge file of any format in two stages. read_gauge_block() reads and checks one rank's block without
// communication, so it may run concurrently with a solve. validate_gauge() then combines the results of all ranks.
#pragma once

#include "comms/communicator.hpp"
#include "io/gauge/format.hpp"
#include "io/gauge/loaded_gauge.hpp"

namespace invert {

struct GaugeBlock {
  GaugeHeader header;
  std::string file_fingerprint;  // taken before the file was read
  std::vector<std::uint64_t> checksum_terms;
  std::uint64_t links_checksum = 0;  // this and the following members cover the local block only
  double trace_sum = 0;              // of the links as stored
  bool held_antiperiodic_sign = false;
  bool is_open = false;
  std::optional<std::string> link_error;
};

// Fills `links`, indexed [site, x fastest][direction], from `path`, and removes any antiperiodic sign. Throws on error.
GaugeBlock read_gauge_block(const std::string& path, const Geometry& geometry, std::span<Link> links);

// A small block that contains time links of the last slice.
Geometry select_boundary_sample(const Coord& extent);
// Whether that block of `path` has an open boundary. Throws if the file cannot be read or a link is invalid.
bool read_open_boundary(const std::string& path, const Coord& extent);

// Verifies the checksums and links of `block`, calls `upload_and_measure`, and verifies the plaquette and link trace.
// With `ignores_checksum`, a checksum mismatch only adds a note. Collective; throws a CollectiveError.
LoadedGauge validate_gauge(const GaugeBlock& block, const Geometry& geometry, const Communicator& ranks,
                           bool ignores_checksum, const std::function<GaugeObservables()>& upload_and_measure);

}  // namespace invert
