// An HDF5 file of complex lattice fields, committed atomically. The root rank writes the metadata; all ranks then write
// their sites directly into the file, so that a serial HDF5 library is sufficient.
#pragma once

#include <complex>
#include <functional>

#include "comms/communicator.hpp"
#include "io/hdf5.hpp"
#include "lattice/geometry.hpp"

namespace invert {

// Returns this rank's sites of local time `t`, x fastest.
using TimeSliceReader = std::function<std::vector<std::complex<double>>(int t)>;

struct FieldDataset {
  std::string name;
  hdf5::Shape site_shape;  // the axes after (nt, nz, ny, nx)
  TimeSliceReader read_time_slice;
  std::function<void(hid_t dataset)> write_attributes;
};

struct FileContents {
  std::vector<FieldDataset> fields;
  std::function<void(hid_t file)> write_metadata;  // optional
  std::uint64_t metadata_bytes = 0;                // an upper bound on what `write_metadata` writes
};

// Reads the field dataset `name` of `path`, and returns its checksum. Collective; throws a CollectiveError if that
// differs from the checksum attribute.
std::uint64_t verify_field(const std::string& path, const std::string& name, const Communicator& ranks);

// Writes `contents`, the format version and each field's checksum, and reads the fields back before the commit. Never
// overwrites `path`. Collective; throws a CollectiveError.
void write_field_file(const std::string& path, const FileContents& contents, const Geometry& geometry,
                      const Communicator& ranks);

}  // namespace invert
