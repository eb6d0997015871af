// Accesses to the links of a GaugeView in which a GPU moves a complex number in one instruction.
// Read by nvcc: C++20 only.
#pragma once

#include "dirac/algebra/su3.hpp"

namespace invert {

INVERT_INLINE Link load_aligned_link(const Link* link) {
  return *static_cast<const Link*>(__builtin_assume_aligned(link, sizeof(Complex<double>)));
}

INVERT_INLINE void store_aligned_link(Link* link, const Link& value) {
  *static_cast<Link*>(__builtin_assume_aligned(link, sizeof(Complex<double>))) = value;
}

}  // namespace invert
