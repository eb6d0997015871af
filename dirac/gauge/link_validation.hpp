// Validation of input links. `links` is the local block of `geometry`, indexed [site, x fastest][direction].
#pragma once

#include <optional>
#include <span>
#include <string>

#include "comms/communicator.hpp"
#include "dirac/algebra/su3.hpp"
#include "lattice/geometry.hpp"

namespace invert {

constexpr double kLinkTolerance = 1e-4;

// If the block has time links of the last slice and all have determinant -1, negates them and returns true.
bool remove_antiperiodic_sign(std::span<Link> links, const Geometry& geometry);
// Whether the block has time links of the last slice and all are zero.
bool has_open_boundary(std::span<const Link> links, const Geometry& geometry);
// Describes the position and error of the first link that is neither within kLinkTolerance of SU(3) nor part of an open
// boundary, if there is one.
std::optional<std::string> find_invalid_link(std::span<const Link> links, const Geometry& geometry);
// Throws a CollectiveError unless the blocks with the last time slice agree on `is_open`, their has_open_boundary().
void check_open_boundary(bool is_open, const Geometry& geometry, const Communicator& ranks);

}  // namespace invert
