// The storage formats of the links of a Dirac operator. Read by nvcc: C++20 only.
#pragma once

#include <compare>

#include "lattice/storage/precision.hpp"

namespace invert {

constexpr int kFullLink = 18;
constexpr int kTwoRowLink = 12;  // the third row is reconstructed on load

struct LinkFormat {
  Precision precision = Precision::kDouble;
  int reals = kFullLink;

  auto operator<=>(const LinkFormat&) const = default;
};

// The entries of a link are bounded by 1, so half precision stores no scale.
constexpr std::size_t get_link_bytes(LinkFormat format) { return format.reals * get_real_bytes(format.precision); }

}  // namespace invert
