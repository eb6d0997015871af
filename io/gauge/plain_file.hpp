// The body that most formats share: the four links of each site, x fastest, after a header.
#pragma once

#include "io/gauge/encoding.hpp"

namespace invert {

struct PlainLayout {
  // A site's term in the file's checksum.
  using TermFunction = std::uint64_t (*)(std::span<const std::byte> stored, std::int64_t global_site,
                                         std::endian order);

  std::uint64_t offset;
  LinkEncoding encoding;
  TermFunction compute_term = nullptr;  // needed if the header has a checksum
  bool is_time_first = false;           // the directions are t z y x

  std::size_t get_site_bytes() const { return kDims * encoding.get_link_bytes(); }
  std::size_t get_link_offset(int mu) const { return (is_time_first ? kTime - mu : mu) * encoding.get_link_bytes(); }
};

class PlainFile final : public GaugeFile {
 public:
  PlainFile(SharedFile file, GaugeHeader header, const PlainLayout& layout) : file_(std::move(file)), layout_(layout) {
    header_ = std::move(header);
  }

  std::vector<std::uint64_t> read(const Geometry& block, std::span<Link> links) const override;

 private:
  SharedFile file_;
  PlainLayout layout_;
};

// Returns `sum` combined with `term` by the operation of `kind`.
constexpr std::uint64_t add_checksum_term(ExpectedChecksum::Kind kind, std::uint64_t sum, std::uint64_t term) {
  return kind == ExpectedChecksum::kSumOfTerms ? (sum + term) & UINT32_MAX : sum ^ term;
}

}  // namespace invert
