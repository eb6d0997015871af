// The two loop orders of the dslash over its faces. Each face needs fetch(face, half), multiply_link(face, half,
// product), and add(face, colour, product) for all colours. Read by nvcc: C++20 only.
#pragma once

#include <array>

#include "dirac/algebra/su3.hpp"
#include "lattice/stencil/gather_table.hpp"

namespace invert {

// For registers that hold the sum and one face.
template <class Half, class Product, class Fetch, class MultiplyLink, class Add>
INVERT_INLINE void run_direction_major(Fetch fetch, MultiplyLink multiply_link, Add add) {
  for_each_face([&](auto face) INVERT_INLINE_LAMBDA {
    Half half;
    Product product;
    fetch(face, half);
    multiply_link(face, half, product);
    INVERT_UNROLL
    for (int colour = 0; colour < kColours; ++colour) add(face, colour, product);
  });
}

// Three passes through the stack. Each fits a CPU's registers, and with a single copy of the middle one the dslash fits
// its cache of decoded instructions.
template <class Half, class Product, class Fetch, class MultiplyLink, class Add>
INVERT_INLINE void run_stage_major(Fetch fetch, MultiplyLink multiply_link, Add add) {
  std::array<Half, kFaces> fetched;
  std::array<Product, kFaces> product;
  for_each_face([&](auto face) INVERT_INLINE_LAMBDA { fetch(face, fetched[face]); });
  INVERT_KEEP_LOOP
  for (int face = 0; face < kFaces; ++face) multiply_link(face, fetched[face], product[face]);
  INVERT_UNROLL
  for (int colour = 0; colour < kColours; ++colour) {
    for_each_face([&](auto face) INVERT_INLINE_LAMBDA { add(face, colour, product[face]); });
  }
}

}  // namespace invert
