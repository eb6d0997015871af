#include "io/gauge/plain_file.hpp"

#include <numeric>

namespace invert {

std::vector<std::uint64_t> PlainFile::read(const Geometry& block, std::span<Link> links) const {
  constexpr int kMaxSitesPerRead = 1024;
  const ContiguousRanges ranges(block, kMaxSitesPerRead);
  const std::size_t site_bytes = layout_.get_site_bytes();
  const auto add_term = [&](std::uint64_t sum, std::uint64_t term) {
    return add_checksum_term(header_.checksums[0].kind, sum, term);
  };
  std::vector<std::uint64_t> terms(ranges.size());
  parallel_for(ranges.size(), [&](int n) {
    const SiteRange range = ranges[n];
    std::vector<std::byte> buffer(range.count * site_bytes);
    file_->read(layout_.offset + range.global_first * site_bytes, buffer);
    for (int site = 0; site < range.count; ++site) {
      const std::span stored(&buffer[site * site_bytes], site_bytes);
      for (int mu = 0; mu < kDims; ++mu) {
        links[std::size_t{kDims} * (range.first + site) + mu] =
            layout_.encoding.decode(&stored[layout_.get_link_offset(mu)]);
      }
      if (header_.checksums.empty()) continue;
      terms[n] = add_term(terms[n], layout_.compute_term(stored, range.global_first + site, layout_.encoding.order));
    }
  });
  if (header_.checksums.empty()) return {};
  return {std::accumulate(terms.begin(), terms.end(), std::uint64_t{0}, add_term)};
}

}  // namespace invert
