#include "dirac/gauge/link_validation.hpp"

#include <algorithm>

#include "comms/text.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

// The largest entry of |U U^+ - 1|, or |det U - 1| if that is larger.
double compute_su3_distance(const Link& u) {
  double max_error2 = norm2(determinant(u) - Complex<double>{1, 0});
  for (const auto& entry : (u * dagger(u) + -1.0 * Link::identity()).entries)
    max_error2 = std::max(max_error2, norm2(entry));
  return std::sqrt(max_error2);
}

bool is_valid_link(const Link& u) { return std::isfinite(norm2(u)) && compute_su3_distance(u) <= kLinkTolerance; }

std::string describe_link_error(const Link& u) {
  if (!std::isfinite(norm2(u))) return "holds a NaN or an infinity";
  if (norm2(u) == 0) return "is zero, which is allowed only in all time links of the last slice";
  if (is_valid_link(-1.0 * u)) return "has determinant -1, which is allowed only in all time links of the last slice";
  return fmt::format("is {:.1e} away from SU(3); the limit is {:.0e}", compute_su3_distance(u), kLinkTolerance);
}

// The index of the first link of the block's last time slice.
std::size_t get_last_slice_start(const Geometry& geometry) {
  return std::size_t{kDims} * (geometry.get_volume() - geometry.get_slice_volume());
}

}  // namespace

bool remove_antiperiodic_sign(std::span<Link> links, const Geometry& geometry) {
  if (!geometry.is_at_global_edge(get_forward_face(kTime))) return false;
  const std::span<Link> slice = links.subspan(get_last_slice_start(geometry));
  for (std::size_t i = kTime; i < slice.size(); i += kDims) {
    if (determinant(slice[i]).re >= 0) return false;  // a NaN passes, to be reported as such
  }
  for (std::size_t i = kTime; i < slice.size(); i += kDims) slice[i] = -1.0 * slice[i];
  return true;
}

bool has_open_boundary(std::span<const Link> links, const Geometry& geometry) {
  if (!geometry.is_at_global_edge(get_forward_face(kTime))) return false;
  for (std::size_t i = get_last_slice_start(geometry) + kTime; i < links.size(); i += kDims) {
    if (norm2(links[i]) != 0) return false;
  }
  return true;
}

void check_open_boundary(bool is_open, const Geometry& geometry, const Communicator& ranks) {
  const bool is_open_anywhere = !ranks.all(!is_open);
  if (!ranks.all(is_open == is_open_anywhere || !geometry.is_at_global_edge(get_forward_face(kTime))))
    throw CollectiveError("only some time links of the last slice are zero; expected all or none");
}

std::optional<std::string> find_invalid_link(std::span<const Link> links, const Geometry& geometry) {
  const std::size_t open_start = has_open_boundary(links, geometry) ? get_last_slice_start(geometry) : links.size();
  std::size_t first_invalid = links.size();
#pragma omp parallel for reduction(min : first_invalid)
  for (std::size_t i = 0; i < links.size(); ++i) {
    if (i >= open_start && i % kDims == kTime) continue;
    if (!is_valid_link(links[i])) first_invalid = std::min(first_invalid, i);
  }
  if (first_invalid == links.size()) return std::nullopt;
  const Coord x = geometry.to_global(from_lexicographic(first_invalid / kDims, geometry.get_local_extent()));
  return fmt::format("the {} link at site {} {}", get_axis_name(static_cast<int>(first_invalid % kDims)),
                     format_site(x), describe_link_error(links[first_invalid]));
}

}  // namespace invert
