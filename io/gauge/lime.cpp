// ILDG and SciDAC: a LIME container of XML records and one record of big-endian links.
#include <fmt/format.h>

#include <map>
#include <sstream>

#include "comms/text.hpp"
#include "io/checksum.hpp"
#include "io/gauge/plain_file.hpp"

namespace invert {
namespace {

constexpr std::uint32_t kLimeMagic = 0x456789ab;
constexpr std::size_t kRecordHeaderBytes = 144;
constexpr std::size_t kMaxTextBytes = 1 << 20;
constexpr int kMaxRecordCount = 10000;

struct LimePayload {
  std::uint64_t offset;
  std::uint64_t bytes;
};

// Records come in any order, and their flags are unreliable.
class LimeRecords {
 public:
  explicit LimeRecords(const RawFile& file) : file_(file) {
    for (std::uint64_t offset = 0; offset < file.size();) {
      const std::string header = file.read_string(offset, kRecordHeaderBytes);
      if (header.find_first_not_of('\0') == std::string::npos) break;  // padding from a tape or a block device
      if (header.size() < kRecordHeaderBytes) throw std::runtime_error("truncated within the header of a LIME record");
      if (load_number<std::uint32_t>(header.data(), std::endian::big) != kLimeMagic)
        throw std::runtime_error(fmt::format("corrupted: no LIME record begins at byte {}", offset));
      const LimePayload payload{offset + kRecordHeaderBytes, load_number<std::uint64_t>(&header[8], std::endian::big)};
      if (payload.bytes > file.size() - payload.offset) {
        throw std::runtime_error(fmt::format("truncated: the LIME record at byte {} has {} bytes, but {} are left",
                                             offset, payload.bytes, file.size() - payload.offset));
      }
      if (payloads_.size() == kMaxRecordCount)
        throw std::runtime_error(fmt::format("unsupported: over {} LIME records", kMaxRecordCount));
      payloads_.emplace(trim(&header[16]), payload);
      offset = payload.offset + (payload.bytes + 7) / 8 * 8;
    }
  }

  std::size_t count(const std::string& type) const { return payloads_.count(type); }
  const LimePayload& get_first(const std::string& type) const { return payloads_.lower_bound(type)->second; }

  // Empty if there is no such record.
  std::string read_text(const std::string& type) const {
    return count(type) == 0 ? ""
                            : file_.read_string(get_first(type).offset, std::min(get_first(type).bytes, kMaxTextBytes));
  }

 private:
  const RawFile& file_;
  std::multimap<std::string, LimePayload> payloads_;
};

// Real files hold ill-formed XML, which a parser would reject. Empty if `xml` has no element `name`.
std::string find_xml_element(const std::string& xml, const std::string& name) {
  const std::size_t tag = xml.find("<" + name + ">");
  if (tag == std::string::npos) return "";
  const std::size_t start = tag + name.size() + 2;
  return std::string(trim(xml.substr(start, xml.find('<', start) - start)));
}

std::optional<Coord> read_lime_extent(const LimeRecords& records) {
  std::array<std::int64_t, kDims> extent{};
  if (const std::string ildg = records.read_text("ildg-format"); !find_xml_element(ildg, "lx").empty()) {
    for (int mu = 0; mu < kDims; ++mu) {
      const std::string name = fmt::format("l{}", get_axis_name(mu));
      extent[mu] = parse_integer(find_xml_element(ildg, name), "<" + name + ">");
    }
    return validate_extent(extent);
  }
  if (const std::string dims = find_xml_element(records.read_text("scidac-private-file-xml"), "dims"); !dims.empty()) {
    std::istringstream words(dims);
    for (std::int64_t& n : extent) words >> n;
    if (!words || !words.eof()) throw std::runtime_error("invalid <dims>: expected four integers");
    return validate_extent(extent);
  }
  return std::nullopt;
}

void check_lime_content(const LimeRecords& records) {
  if (const std::string volume_format = find_xml_element(records.read_text("scidac-private-file-xml"), "volfmt");
      !volume_format.empty() && volume_format != "0") {
    throw std::runtime_error("unsupported part of a QIO multi-file set; save the field as a single file");
  }
  const std::string field = find_xml_element(records.read_text("ildg-format"), "field");
  const std::string type = find_xml_element(records.read_text("scidac-private-record-xml"), "datatype");
  for (const char* other_type : {"Fermion", "Propagator", "ColorVector"}) {
    if (type.contains(other_type))
      throw std::runtime_error(fmt::format("unsupported content: a {}, not a gauge field", other_type));
  }
  if (!field.empty() && field != "su3gauge") throw std::runtime_error("unsupported <field>: expected su3gauge");
}

// If no record has the precision, it is inferred from the payload size `bytes`.
LinkEncoding read_lime_encoding(const LimeRecords& records, std::uint64_t bytes, const Coord& extent) {
  const std::string ildg = records.read_text("ildg-format");
  LinkEncoding encoding{sizeof(float), std::endian::big, find_xml_element(ildg, "rows") == "2" ? 2 : 3};
  std::string precision = find_xml_element(ildg, "precision");
  if (precision.empty()) precision = find_xml_element(records.read_text("scidac-private-record-xml"), "precision");
  const bool is_single = precision == "32" || precision == "F";
  if (precision == "64" || precision == "D" ||
      (!is_single && bytes > compute_volume(extent) * kDims * encoding.get_link_bytes())) {
    encoding.real_bytes = sizeof(double);
  }
  return encoding;
}

// tmLQCD and CL2QCD write "plaquette = ..." into a record of free text.
std::optional<ExpectedValue> parse_xlf_plaquette(const std::string& info) {
  const std::size_t key = info.find("plaquette");
  if (key == std::string::npos) return std::nullopt;
  std::istringstream stream(info.substr(key + std::string_view("plaquette").size()));
  char equals = 0;
  std::string value;
  if (!(stream >> equals >> value) || equals != '=') return std::nullopt;
  return parse_expected_value(value, "plaquette");
}

std::uint64_t compute_scidac_term(std::span<const std::byte> stored, std::int64_t global_site, std::endian /*order*/) {
  return rotate_pair(compute_crc32(stored), global_site);
}

}  // namespace

std::unique_ptr<GaugeFile> open_lime(const SharedFile& file, const std::optional<Coord>& global) {
  const LimeRecords records(*file);
  check_lime_content(records);
  const bool ildg = records.count("ildg-binary-data") > 0;
  const std::string type = ildg ? "ildg-binary-data" : "scidac-binary-data";
  if (records.count(type) != 1)
    throw std::runtime_error(fmt::format("invalid LIME file: {} records of links, expected 1", records.count(type)));
  const std::optional<Coord> extent = read_lime_extent(records).or_else([&] { return global; });
  if (!extent) throw std::runtime_error("missing lattice extents; specify them with `global`");
  GaugeHeader header{.format = ildg ? "ILDG" : "SciDAC",
                     .extent = *extent,
                     .plaquette = parse_xlf_plaquette(records.read_text("xlf-info"))};
  if (const std::string xml = records.read_text("scidac-checksum"); !xml.empty()) {
    header.checksums.push_back(
        {ExpectedChecksum::kXorOfTerms, std::uint64_t{parse_hex(find_xml_element(xml, "suma"), "<suma>")} << 32 |
                                            parse_hex(find_xml_element(xml, "sumb"), "<sumb>")});
  }
  // The checksum does not depend on the extents, so only the plaquette can verify those that `global` supplies.
  header.is_plaquette_advisory = !header.checksums.empty() && read_lime_extent(records).has_value();
  const LimePayload links = records.get_first(type);
  const PlainLayout layout{links.offset, read_lime_encoding(records, links.bytes, header.extent), compute_scidac_term};
  check_size(links.bytes, header.extent, layout.get_site_bytes());
  return std::make_unique<PlainFile>(file, std::move(header), layout);
}

}  // namespace invert
