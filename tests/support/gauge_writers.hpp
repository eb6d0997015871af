// Serialises links in the formats of other codes, following docs/files.md and independently of io/.
#pragma once

#include <bit>
#include <complex>
#include <string>
#include <vector>

#include "comms/coord.hpp"

namespace invert::test {

struct HostGauge {
  Coord extent;
  std::vector<std::complex<double>> entries;  // [site, x fastest][direction][row][column]
  double plaquette;
};

// `floating_point` is the FLOATING_POINT of the header.
std::string to_nersc(const HostGauge& field, const std::string& floating_point, std::endian order, int rows);
std::string to_milc(const HostGauge& field, std::endian order);
std::string to_openqcd(const HostGauge& field);
std::string to_hirep(const HostGauge& field);
std::string to_ddalphaamg(const HostGauge& field);

std::string make_lime_record(const std::string& type, const std::string& payload);
std::string to_lime_payload(const HostGauge& field, int bits);
// Returns the checksum record for the payload `links`.
std::string make_checksum_record(const HostGauge& field, const std::string& links);

}  // namespace invert::test
