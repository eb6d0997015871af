// MILC versions 5 to 7: a 96-byte header, then links in single precision.
#include "io/checksum.hpp"
#include "io/gauge/plain_file.hpp"

namespace invert {
namespace {

constexpr std::size_t kMilcHeaderBytes = 96;
enum MilcHeaderWord { kFirstExtent = 1, kSiteOrder = 21, kSum29, kSum31 };

// MILC's checksum rotates every word by its global index.
std::uint64_t compute_milc_term(std::span<const std::byte> stored, std::int64_t global_site, std::endian order) {
  const auto words = static_cast<int>(stored.size() / sizeof(std::uint32_t));
  const auto first = static_cast<int>(global_site * words % (29 * 31));
  std::uint64_t sums = 0;
  for (int i = 0; i < words; ++i) {
    sums ^= rotate_pair(load_number<std::uint32_t>(&stored[i * sizeof(std::uint32_t)], order), first + i);
  }
  return sums;
}

}  // namespace

std::unique_ptr<GaugeFile> open_milc(const SharedFile& file, std::endian order) {
  std::array<std::uint32_t, kMilcHeaderBytes / sizeof(std::uint32_t)> words{};
  file->read(0, std::as_writable_bytes(std::span(words)));
  for (std::uint32_t& word : words) word = load_number<std::uint32_t>(&word, order);
  const std::uint32_t* n = &words[kFirstExtent];
  const Coord extent = validate_extent({n[0], n[1], n[2], n[3]});
  if (words[kSiteOrder] != 0)
    throw std::runtime_error("unsupported MILC checkpoint with a list of sites; save the field in natural order");
  const PlainLayout layout{kMilcHeaderBytes, {sizeof(float), order}, compute_milc_term};
  check_size(file->size() - kMilcHeaderBytes, extent, layout.get_site_bytes());
  const ExpectedChecksum checksum{ExpectedChecksum::kXorOfTerms, std::uint64_t{words[kSum29]} << 32 | words[kSum31]};
  return std::make_unique<PlainFile>(file, GaugeHeader{"MILC", extent, {checksum}}, layout);
}

}  // namespace invert
