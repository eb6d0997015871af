// NERSC: lines of KEY = value between BEGIN_HEADER and END_HEADER, then links of two or three rows.
#include <fmt/format.h>

#include <map>
#include <sstream>

#include "io/gauge/plain_file.hpp"

namespace invert {
namespace {

constexpr std::size_t kMaxNerscHeaderBytes = 1 << 20;

class NerscHeader {
 public:
  explicit NerscHeader(const RawFile& file) {
    std::istringstream lines(file.read_string(0, kMaxNerscHeaderBytes));
    for (std::string line; std::getline(lines, line) && !lines.eof();) {
      bytes_ += line.size() + 1;
      if (trim(line) == "END_HEADER") return;
      const std::size_t equals = line.find('=');
      if (equals != std::string::npos) values_.emplace(trim(line.substr(0, equals)), trim(line.substr(equals + 1)));
    }
    throw std::runtime_error("truncated NERSC header: no END_HEADER");
  }

  std::uint64_t get_bytes() const { return bytes_; }
  // Empty if the key is absent.
  std::string operator[](const std::string& key) const { return values_.contains(key) ? values_.at(key) : ""; }

  std::int64_t get_extent(int mu) const {
    const std::string key = fmt::format("DIMENSION_{}", mu + 1);
    if (!values_.contains(key)) throw std::runtime_error("missing NERSC header key " + key);
    return parse_integer(values_.at(key), key);
  }

  std::optional<ExpectedValue> get_expected_value(const std::string& key) const {
    return (*this)[key].empty() ? std::nullopt : std::optional(parse_expected_value(values_.at(key), key));
  }

 private:
  std::uint64_t bytes_ = 0;
  std::map<std::string, std::string> values_;
};

std::uint64_t compute_nersc_term(std::span<const std::byte> stored, std::int64_t /*global_site*/, std::endian order) {
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < stored.size(); i += sizeof sum) sum += load_number<std::uint32_t>(&stored[i], order);
  return sum;
}

// A bare IEEE32 or IEEE64 is big-endian from some writers and little-endian from others. In the wrong order the rows of
// a link are not unit vectors; the checksum then confirms the choice.
std::endian detect_byte_order(const RawFile& file, std::uint64_t offset, LinkEncoding encoding) {
  std::vector<std::byte> stored(encoding.get_link_bytes());
  file.read(offset, stored);
  encoding.order = std::endian::little;
  return std::abs(norm2(encoding.decode(stored.data())) - kColours) < 1e-3 ? std::endian::little : std::endian::big;
}

LinkEncoding read_nersc_encoding(const NerscHeader& header, const RawFile& file) {
  const std::string type = header["DATATYPE"];
  if (type != "4D_SU3_GAUGE" && type != "4D_SU3_GAUGE_3x3") {
    throw std::runtime_error(
        fmt::format("unsupported DATATYPE {:?}; expected 4D_SU3_GAUGE or 4D_SU3_GAUGE_3x3", type.substr(0, 40)));
  }
  const std::string number = header["FLOATING_POINT"];
  if (!number.empty() && !number.starts_with("IEEE32") && !number.starts_with("IEEE64")) {
    throw std::runtime_error(
        fmt::format("unsupported FLOATING_POINT {:?}; expected IEEE32 or IEEE64", number.substr(0, 40)));
  }
  LinkEncoding encoding{number.starts_with("IEEE64") ? 8 : 4, std::endian::big, type.ends_with("3x3") ? 3 : 2};
  if (number.ends_with("LITTLE")) {
    encoding.order = std::endian::little;
  } else if (!number.ends_with("BIG")) {
    encoding.order = detect_byte_order(file, header.get_bytes(), encoding);
  }
  return encoding;
}

}  // namespace

std::unique_ptr<GaugeFile> open_nersc(const SharedFile& file) {
  const NerscHeader text(*file);
  GaugeHeader header{
      .format = "NERSC",
      .extent = validate_extent({text.get_extent(0), text.get_extent(1), text.get_extent(2), text.get_extent(3)}),
      .plaquette = text.get_expected_value("PLAQUETTE"),
      .link_trace = text.get_expected_value("LINK_TRACE")};
  if (!text["CHECKSUM"].empty()) {
    header.checksums.push_back({ExpectedChecksum::kSumOfTerms, parse_hex(text["CHECKSUM"], "CHECKSUM")});
  }
  const PlainLayout layout{text.get_bytes(), read_nersc_encoding(text, *file), compute_nersc_term};
  check_size(file->size() - layout.offset, header.extent, layout.get_site_bytes());
  return std::make_unique<PlainFile>(file, std::move(header), layout);
}

}  // namespace invert
