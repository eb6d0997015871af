#include "io/gauge/writer.hpp"

#include "dirac/algebra/su3.hpp"
#include "io/blocks.hpp"
#include "io/checksum.hpp"

namespace invert {

void write_gauge(const std::string& path, const TimeSliceReader& links, const GaugeMetadata& metadata,
                 const Geometry& geometry, const Communicator& ranks) {
  const auto write_attributes = [&](hid_t dataset) {
    hdf5::write_attribute(dataset, "plaquette", metadata.plaquette);
    hdf5::write_attribute(dataset, "origin", metadata.origin);
    hdf5::write_attribute(dataset, "gauge_stamp", metadata.source_fingerprint);
  };
  const FieldDataset field{"/gauge", {kDims, kColours, kColours}, links, write_attributes};
  write_field_file(path, {.fields = {field}}, geometry, ranks);
}

std::uint64_t compute_gauge_checksum(const TimeSliceReader& links, const Geometry& geometry,
                                     const Communicator& ranks) {
  std::uint64_t checksum = 0;
  for (int t = 0; t < geometry.get_local_extent()[kTime]; ++t) {
    const std::vector<std::complex<double>> values = links(t);
    checksum ^= compute_block_checksum(std::as_bytes(std::span(values)), select_time_slices(geometry, t, 1));
  }
  return xor_over_ranks(checksum, ranks);
}

}  // namespace invert
