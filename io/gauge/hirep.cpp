// HiRep, big-endian throughout: the number of colours, nt nx ny nz and the plaquette; then for each site, z fastest and
// t slowest, U_mu(x) in double for mu = t x y z.
#include <fmt/format.h>

#include <algorithm>

#include "io/gauge/encoding.hpp"
#include "lattice/decomposition.hpp"

namespace invert {
namespace {

constexpr std::size_t kHirepHeaderBytes = 28;
constexpr LinkEncoding kHirepEncoding{sizeof(double), std::endian::big};
constexpr std::size_t kHirepSiteBytes = kDims * sizeof(Link);

class HirepFile final : public GaugeFile {
 public:
  HirepFile(SharedFile file, GaugeHeader header) : file_(std::move(file)) { header_ = std::move(header); }

  std::vector<std::uint64_t> read(const Geometry& block, std::span<Link> links) const override {
    const Coord& local = block.get_local_extent();
    const Coord& extent = header_.extent;
    parallel_for(local[kTime] * local[0], [&](int plane) {
      std::vector<std::byte> line(local[2] * kHirepSiteBytes);
      for (int y = 0; y < local[1]; ++y) {
        Coord x{plane % local[0], y, 0, plane / local[0]};
        const Coord first = block.to_global(x);
        const std::int64_t site = to_lexicographic({first[2], first[1], first[0], first[kTime]},
                                                   {extent[2], extent[1], extent[0], extent[kTime]});
        file_->read(kHirepHeaderBytes + site * kHirepSiteBytes, line);
        for (; x[2] < local[2]; ++x[2]) {
          for (int mu = 0; mu < kDims; ++mu) {
            links[to_lexicographic(x, local) * kDims + mu] =
                kHirepEncoding.decode(&line[x[2] * kHirepSiteBytes + (mu + 1) % kDims * sizeof(Link)]);
          }
        }
      }
    });
    return {};
  }

 private:
  SharedFile file_;
};

}  // namespace

std::unique_ptr<GaugeFile> open_hirep(const SharedFile& file) {
  const std::string header = file->read_string(0, kHirepHeaderBytes);
  if (header.size() < kHirepHeaderBytes) return nullptr;
  std::array<std::int32_t, 1 + kDims> words{};
  for (std::size_t i = 0; i < words.size(); ++i)
    words[i] = load_number<std::int32_t>(&header[i * sizeof(std::int32_t)], std::endian::big);
  const auto plaquette = load_number<double>(&header[sizeof words], std::endian::big);
  if (std::ranges::min(words) < 1 || std::ranges::max(words) > kMaxExtent || !(std::abs(plaquette) < 1.001))
    return nullptr;
  if (words[0] != kColours)
    throw std::runtime_error(fmt::format("unsupported HiRep file of {} colours; expected 3", words[0]));
  const Coord extent{words[2], words[3], words[4], words[1]};
  check_size(file->size() - kHirepHeaderBytes, extent, kHirepSiteBytes);
  return std::make_unique<HirepFile>(
      file, GaugeHeader{.format = "HiRep", .extent = extent, .plaquette = ExpectedValue{plaquette, 1e-9}});
}

}  // namespace invert
