// The factors of the dslash that its stored links cannot hold, since two rows determine only a matrix in SU(3).
// Read by nvcc: C++20 only.
#pragma once

#include <array>

#include "comms/coord.hpp"
#include "lattice/tensor/complex.hpp"

namespace invert {

template <class Real>
struct HopFactors {
  Real time;                      // of a hop in time within this rank's block; that of a spatial hop is 1
  std::array<Real, 2> time_edge;  // of one out of the block, forward and backward
  // Two rows of z U, with |z| = 1, give z^-2 times the third row of U. This is z^3 for links of two rows, and else 1.
  std::array<Complex<Real>, kFaces> third_row;

  INVERT_INLINE Real get_time_factor(int face, bool crosses) const { return crosses ? time_edge[face % 2] : time; }
};

}  // namespace invert
