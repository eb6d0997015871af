// Writes a gauge field in invert's own HDF5 format. `links` returns [site, x fastest][direction][row][column].
#pragma once

#include "io/field_file.hpp"
#include "io/gauge/loaded_gauge.hpp"

namespace invert {

// Commits `path` atomically, and never overwrites it. Collective; throws a CollectiveError.
void write_gauge(const std::string& path, const TimeSliceReader& links, const GaugeMetadata& metadata,
                 const Geometry& geometry, const Communicator& ranks);

// Returns the checksum that write_gauge() would store for `links`. Collective.
std::uint64_t compute_gauge_checksum(const TimeSliceReader& links, const Geometry& geometry, const Communicator& ranks);

}  // namespace invert
