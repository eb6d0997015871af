// Volume noise and its dilution. Read by nvcc: C++20 only.
#pragma once

#include "comms/coord.hpp"

namespace invert {

// Each component has a mean of zero and <|z|^2> = 1.
enum class NoiseKind {
  kZ2,        // +-1
  kZ4,        // (+-1 +-i) / sqrt(2)
  kGaussian,  // complex
};

// Divides the components of a spinor field into disjoint partitions. From the fastest to the slowest, a partition's
// index counts the colour, the spin, the parity, and the global x, y, z and t modulo `interlace`, as far as each is
// diluted. The parity is that of the coordinates divided by `interlace`, so it splits each sublattice in two.
struct Dilution {
  bool spin = false;
  bool colour = false;
  bool parity = false;
  Coord interlace{1, 1, 1, 1};

  constexpr int count_site_partitions() const { return (spin ? 4 : 1) * (colour ? 3 : 1); }
  constexpr std::int64_t count_partitions() const {
    return count_site_partitions() * (parity ? 2 : 1) * compute_volume(interlace);
  }
};

}  // namespace invert
