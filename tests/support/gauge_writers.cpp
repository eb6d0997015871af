#include "tests/support/gauge_writers.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>

namespace invert::test {
namespace {

template <class T>
std::string to_bytes(T value, std::endian order = std::endian::little) {
  std::string bytes(reinterpret_cast<const char*>(&value), sizeof value);
  if (order == std::endian::big) std::ranges::reverse(bytes);
  return bytes;
}

std::string encode_link(const HostGauge& field, std::int64_t link, int bits, std::endian order, int rows = 3) {
  std::string bytes;
  for (int i = 0; i < 3 * rows; ++i) {
    const std::complex<double> z = field.entries[9 * link + i];
    for (const double x : {z.real(), z.imag()})
      bytes += bits == 32 ? to_bytes(static_cast<float>(x), order) : to_bytes(x, order);
  }
  return bytes;
}

std::string encode_links(const HostGauge& field, int bits, std::endian order, int rows = 3) {
  std::string bytes;
  for (std::int64_t link = 0; link < 4 * compute_volume(field.extent); ++link)
    bytes += encode_link(field, link, bits, order, rows);
  return bytes;
}

std::vector<std::uint32_t> to_words(const std::string& bytes, std::endian order) {
  std::vector<std::uint32_t> words(bytes.size() / 4);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    words[i / 4] |= std::uint32_t{static_cast<unsigned char>(bytes[i])}
                    << 8 * (order == std::endian::big ? 3 - i % 4 : i % 4);
  }
  return words;
}

std::uint32_t xor_rotated(const std::vector<std::uint32_t>& words, int modulus) {
  std::uint32_t sum = 0;
  for (int i = 0; const std::uint32_t word : words) sum ^= std::rotl(word, i++ % modulus);
  return sum;
}

}  // namespace

std::string to_nersc(const HostGauge& field, const std::string& floating_point, std::endian order, int rows) {
  const std::string links = encode_links(field, floating_point.starts_with("IEEE64") ? 64 : 32, order, rows);
  std::uint32_t sum = 0;
  for (const std::uint32_t word : to_words(links, order)) sum += word;
  const Coord& n = field.extent;
  return fmt::format(
             "BEGIN_HEADER\nCHECKSUM={:x}\nDIMENSION_4 = {}\nDIMENSION_1 =  {}\r\nDIMENSION_2 = {}\nDIMENSION_3= {}\n"
             "LABEL = beta=6\nPLAQUETTE  = {:.6f}\nDATATYPE = 4D_SU3_GAUGE{}\nFLOATING_POINT = {}\nEND_HEADER\n",
             sum, n[3], n[0], n[1], n[2], field.plaquette, rows == 3 ? "_3x3" : "", floating_point) +
         links;
}

std::string to_milc(const HostGauge& field, std::endian order) {
  const std::string links = encode_links(field, 32, order);
  std::string header = to_bytes(20103, order);
  for (const int n : field.extent) header += to_bytes(n, order);
  header += std::string(64 + 4, '\0');
  for (const int modulus : {29, 31}) header += to_bytes(xor_rotated(to_words(links, order), modulus), order);
  return header + links;
}

std::string to_hirep(const HostGauge& field) {
  const Coord& n = field.extent;
  std::string bytes;
  for (const int word : {3, n[3], n[0], n[1], n[2]}) bytes += to_bytes(word, std::endian::big);
  bytes += to_bytes(field.plaquette, std::endian::big);
  for (std::int64_t site = 0; site < compute_volume(n); ++site) {
    const auto [z, y, x, t] = from_lexicographic(site, {n[2], n[1], n[0], n[3]});
    for (const int mu : {3, 0, 1, 2})
      bytes += encode_link(field, 4 * to_lexicographic({x, y, z, t}, n) + mu, 64, std::endian::big);
  }
  return bytes;
}

std::string to_openqcd(const HostGauge& field) {
  const Coord& n = field.extent;
  std::string bytes = to_bytes(n[3]) + to_bytes(n[0]) + to_bytes(n[1]) + to_bytes(n[2]) + to_bytes(3 * field.plaquette);
  for (int site = 0; site < compute_volume(n); ++site) {
    const auto [z, y, x, t] = from_lexicographic(site, {n[2], n[1], n[0], n[3]});
    if ((x + y + z + t) % 2 == 0) continue;
    for (const int mu : {3, 0, 1, 2}) {
      Coord position{x, y, z, t};
      bytes += encode_link(field, 4 * to_lexicographic(position, n) + mu, 64, std::endian::little);
      position[mu] = (position[mu] + n[mu] - 1) % n[mu];
      bytes += encode_link(field, 4 * to_lexicographic(position, n) + mu, 64, std::endian::little);
    }
  }
  return bytes;
}

std::string to_ddalphaamg(const HostGauge& field) {
  const Coord& n = field.extent;
  std::string bytes = to_bytes(n[3]) + to_bytes(n[2]) + to_bytes(n[1]) + to_bytes(n[0]) + to_bytes(3 * field.plaquette);
  for (std::int64_t link = 0; link < 4 * compute_volume(n); ++link)
    bytes += encode_link(field, link ^ 3, 64, std::endian::little);
  return bytes;
}

std::string make_lime_record(const std::string& type, const std::string& payload) {
  return to_bytes(0x456789ab00010000U, std::endian::big) + to_bytes(std::uint64_t{payload.size()}, std::endian::big) +
         type + std::string(128 - type.size(), '\0') + payload + std::string((8 - payload.size() % 8) % 8, '\0');
}

std::string to_lime_payload(const HostGauge& field, int bits) { return encode_links(field, bits, std::endian::big); }

std::string make_checksum_record(const HostGauge& field, const std::string& links) {
  const std::size_t site_bytes = links.size() / compute_volume(field.extent);
  std::vector<std::uint32_t> crcs;
  for (std::size_t position = 0; position < links.size(); position += site_bytes) {
    crcs.push_back(crc32_z(0, reinterpret_cast<const Bytef*>(&links[position]), site_bytes));
  }
  return make_lime_record(
      "scidac-checksum",
      fmt::format("<suma>{:#x}</suma><sumb> {:X} </sumb>", xor_rotated(crcs, 29), xor_rotated(crcs, 31)) + '\0');
}

}  // namespace invert::test
