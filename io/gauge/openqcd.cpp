// openQCD and DDalphaAMG. Both begin with four extents and three times the plaquette, and have the same size, so only
// the plaquette distinguishes them.
//
// openQCD: nt nx ny nz; for each odd site, z fastest and t slowest, U_mu(x) and U_mu(x - mu) for mu = t x y z.
// DDalphaAMG: nt nz ny nx; for each site, x fastest, U_mu(x) for mu = t z y x.
#include <fmt/format.h>

#include <numeric>

#include "comms/text.hpp"
#include "io/gauge/plain_file.hpp"
#include "lattice/decomposition.hpp"

namespace invert {
namespace {

constexpr std::size_t kOpenQcdHeaderBytes = 24;
constexpr LinkEncoding kDdEncoding{sizeof(double), std::endian::little};
constexpr PlainLayout kDdLayout{.offset = kOpenQcdHeaderBytes, .encoding = kDdEncoding, .is_time_first = true};
constexpr double kPlaquetteTolerance = 1e-9;

Coord wrap_coordinate(Coord x, const Coord& extent) {
  for (int mu = 0; mu < kDims; ++mu) x[mu] %= extent[mu];
  return x;
}

// Returns the file offset of U_mu(x).
std::uint64_t get_openqcd_offset(const Coord& extent, const Coord& x, int mu) {
  const bool even = Geometry::get_parity(x) == kEven;
  const Coord odd = even ? wrap_coordinate(shift_coordinate(x, get_forward_face(mu)), extent) : x;
  const std::int64_t site =
      to_lexicographic({odd[2], odd[1], odd[0], odd[3]}, {extent[2], extent[1], extent[0], extent[3]});
  return kOpenQcdHeaderBytes + (site / 2 * kFaces + (mu + 1) % kDims * 2 + (even ? 1 : 0)) * sizeof(Link);
}

std::uint64_t get_dd_offset(const Coord& extent, const Coord& x, int mu) {
  return kOpenQcdHeaderBytes + to_lexicographic(x, extent) * kDdLayout.get_site_bytes() + kDdLayout.get_link_offset(mu);
}

class OpenQcdFile final : public GaugeFile {
 public:
  OpenQcdFile(SharedFile file, GaugeHeader header) : file_(std::move(file)) { header_ = std::move(header); }

  // The links of an even site are stored with its odd neighbours, so lines along z extend one site past the block.
  std::vector<std::uint64_t> read(const Geometry& block, std::span<Link> links) const override {
    const Coord& local = block.get_local_extent();
    parallel_for((local[kTime] + 1) * (local[1] + 1), [&](int n) {
      std::vector<Link> line(static_cast<std::size_t>(header_.extent[2]) / 2 * kFaces);
      for (int x = 0; x <= local[0]; ++x) read_line(block, {x, n % (local[1] + 1), 0, n / (local[1] + 1)}, line, links);
    });
    return {};
  }

 private:
  void read_line(const Geometry& block, Coord x, std::span<Link> line, std::span<Link> links) const {
    const Coord& extent = header_.extent;
    Coord start = wrap_coordinate(block.to_global(x), extent);
    start[2] = (start[0] + start[1] + start[kTime] + 1) % 2;
    file_->read(get_openqcd_offset(extent, start, kTime), std::as_writable_bytes(line));
    const auto store_link = [&](const Coord& site, int mu, const Link& u) {
      for (int nu = 0; nu < kDims; ++nu) {
        if (site[nu] < 0 || site[nu] >= block.get_local_extent()[nu]) return;
      }
      links[to_lexicographic(site, block.get_local_extent()) * kDims + mu] = u;
    };
    for (x[2] = (start[2] + block.get_origin()[2]) % 2; x[2] <= block.get_local_extent()[2]; x[2] += 2) {
      const Link* stored = &line[(block.get_origin()[2] + x[2]) % extent[2] / 2 * kFaces];
      for (int mu = 0; mu < kDims; ++mu) {
        store_link(x, mu, stored[(mu + 1) % kDims * 2]);
        store_link(shift_coordinate(x, get_backward_face(mu)), mu, stored[(mu + 1) % kDims * 2 + 1]);
      }
    }
  }

  SharedFile file_;
};

// The mean over the six planes at a site x. `link(mu)` is U_mu(x), and `shifted_link(mu, nu)` is U_nu(x + mu).
template <class GetLink, class GetShiftedLink>
double compute_site_plaquette(GetLink link, GetShiftedLink shifted_link) {
  double trace = 0;
  for (int mu = 0; mu < kDims; ++mu) {
    for (int nu = 0; nu < mu; ++nu) trace += inner(link(nu) * shifted_link(nu, mu), link(mu) * shifted_link(mu, nu)).re;
  }
  return trace / 18;
}

// Sums the plaquette over the xy plane through `start` in DDalphaAMG's layout, reading one row at a time.
double sum_dd_plaquettes(const RawFile& file, const Coord& extent, Coord start) {
  std::array<std::vector<Link>, kDims> rows;  // the row itself, and the next in y, z and t
  rows.fill(std::vector<Link>(static_cast<std::size_t>(extent[0]) * kDims));
  const auto get_link = [&](int row, int x, int mu) -> const Link& { return rows[row][x * kDims + kTime - mu]; };
  double sum = 0;
  for (start[1] = 0; start[1] < extent[1]; ++start[1]) {
    for (int mu = 0; mu < kDims; ++mu) {
      const Coord first = mu == 0 ? start : wrap_coordinate(shift_coordinate(start, get_forward_face(mu)), extent);
      file.read(get_dd_offset(extent, first, kTime), std::as_writable_bytes(std::span(rows[mu])));
    }
    for (int x = 0; x < extent[0]; ++x) {
      sum +=
          compute_site_plaquette([&](int mu) { return get_link(0, x, mu); },
                                 [&](int mu, int nu) { return get_link(mu, mu == 0 ? (x + 1) % extent[0] : x, nu); });
    }
  }
  return sum;
}

double compute_dd_plaquette(const RawFile& file, const Coord& extent) {
  std::vector<double> sums(static_cast<std::size_t>(extent[2]) * extent[kTime]);
  parallel_for(extent[2] * extent[kTime],
               [&](int n) { sums[n] = sum_dd_plaquettes(file, extent, {0, 0, n % extent[2], n / extent[2]}); });
  return std::accumulate(sums.begin(), sums.end(), 0.) / static_cast<double>(compute_volume(extent));
}

// The plaquette under one candidate layout, from a growing sample of sites.
class LayoutCandidate {
 public:
  LayoutCandidate(const RawFile& file, const Coord& extent, decltype(&get_dd_offset) get_offset)
      : file_(file), extent_(extent), get_offset_(get_offset) {}

  void add_sample(std::int64_t site, double expected) {
    const Coord x = from_lexicographic(site, extent_);
    const auto link = [&](int mu) { return read_link(x, mu); };
    const auto shifted_link = [&](int mu, int nu) {
      return read_link(wrap_coordinate(shift_coordinate(x, get_forward_face(mu)), extent_), nu);
    };
    const double deviation = compute_site_plaquette(link, shifted_link) - expected;
    sum_ += deviation;
    square_sum_ += deviation * deviation;
    ++count_;
  }

  // Returns |sample mean - expected plaquette|, or infinity if that is not finite.
  double get_deviation() const { return std::isfinite(sum_) ? std::abs(sum_) / count_ : HUGE_VAL; }
  // Tests the mean deviation against `kStandardErrors`. Identical deviations give sqrt(count) standard errors.
  bool is_rejected() const {
    constexpr double kStandardErrors = 8;
    return get_deviation() > kPlaquetteTolerance && !(std::abs(sum_) < kStandardErrors * std::sqrt(square_sum_));
  }

 private:
  Link read_link(const Coord& x, int mu) const {
    Link u;
    file_.read(get_offset_(extent_, x, mu), std::as_writable_bytes(std::span(&u, 1)));
    return u;
  }

  const RawFile& file_;
  Coord extent_;
  decltype(&get_dd_offset) get_offset_;
  double sum_ = 0;
  double square_sum_ = 0;
  double count_ = 0;
};

// About 100 sites decide for a physical field. Random links have the same statistics in both layouts, so they need the
// full sum; unit links fit both. The plaquette of the chosen layout is verified after loading.
bool is_openqcd(const RawFile& file, const Coord& extent, double plaquette, const std::optional<Coord>& global) {
  constexpr std::int64_t kMaxSampleCount = 1024;
  const Coord dd_extent{extent[2], extent[1], extent[0], extent[kTime]};
  if (std::ranges::any_of(extent, [](int n) { return n % 2 != 0; })) return false;
  LayoutCandidate openqcd(file, extent, get_openqcd_offset);
  LayoutCandidate dd(file, dd_extent, get_dd_offset);
  const std::int64_t volume = compute_volume(extent);
  auto stride = static_cast<std::int64_t>(0.618 * static_cast<double>(volume));  // spreads the sample evenly
  while (std::gcd(stride, volume) != 1) ++stride;
  for (std::int64_t n = 0, site = 0; n < std::min(volume, kMaxSampleCount); ++n) {
    openqcd.add_sample(site, plaquette);
    dd.add_sample(site, plaquette);
    const bool differ = std::abs(openqcd.get_deviation() - dd.get_deviation()) > kPlaquetteTolerance;
    if (differ && (openqcd.is_rejected() || dd.is_rejected())) return openqcd.get_deviation() < dd.get_deviation();
    site = (site + stride) % volume;
  }
  if (openqcd.get_deviation() > kPlaquetteTolerance || dd.get_deviation() > kPlaquetteTolerance)
    return !(std::abs(compute_dd_plaquette(file, dd_extent) - plaquette) <= kPlaquetteTolerance);
  if (extent != dd_extent && !global) {
    throw std::runtime_error(fmt::format("ambiguous format: openQCD {} or DDalphaAMG {}; select one with `global`",
                                         format_extent(extent), format_extent(dd_extent)));
  }
  return extent == dd_extent || global == extent;
}

}  // namespace

std::unique_ptr<GaugeFile> open_openqcd(const SharedFile& file, const std::optional<Coord>& global) {
  struct {
    std::array<std::int32_t, kDims> n;
    double trace;
  } stored{};
  if (file->size() < kOpenQcdHeaderBytes) return nullptr;
  file->read(0, std::as_writable_bytes(std::span(&stored, 1)));
  if (std::ranges::min(stored.n) < 1 || std::ranges::max(stored.n) > kMaxExtent || !(std::abs(stored.trace) < 3.001))
    return nullptr;

  GaugeHeader header{.format = "openQCD",
                     .extent = {stored.n[1], stored.n[2], stored.n[3], stored.n[0]},
                     .plaquette = ExpectedValue{stored.trace / kColours, kPlaquetteTolerance}};
  check_size(file->size() - kOpenQcdHeaderBytes, header.extent, kDdLayout.get_site_bytes());
  if (is_openqcd(*file, header.extent, header.plaquette->value, global)) {
    return std::make_unique<OpenQcdFile>(file, std::move(header));
  }
  header.format = "DDalphaAMG";
  std::swap(header.extent[0], header.extent[2]);
  return std::make_unique<PlainFile>(file, std::move(header), kDdLayout);
}

}  // namespace invert
