// Kernels on a coarse lattice, other than its dense products. Read by nvcc: C++20 only.
#pragma once

#include "lattice/dense/block_array.hpp"
#include "lattice/executor/kernel.hpp"
#include "lattice/random.hpp"

namespace invert {

// Adds X + shift + Y to a `dense` matrix. A site is a pair of its rows, and a right-hand side is a component.
struct ExpandCoarseMatrix {
  BlockArray diagonal;
  BlockArray links;
  float shift;
  const int* neighbours;  // [site][face]
  BlockArray dense;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& item, int column) const {
    const int size = diagonal.column_stride;
    const int site = 2 * item.index / size;
    const int row = 2 * item.index % size;
    const auto add = [&](int other_site, const ComplexPair& term) {
      const BlockArray target = dense.select(0, 0, other_site * size + column);
      const ComplexPair old = target.load_pair<false>(2 * item.index);
      target.store_pair(2 * item.index, {old.first + term.first, old.second + term.second});
    };
    add(site, diagonal.select(site, 0, column).load_pair<false>(row));
    add(site, {{row == column ? shift : 0, 0}, {row + 1 == column ? shift : 0, 0}});
    for (int face = 0; face < kFaces; ++face)
      add(neighbours[site * kFaces + face], links.select(site, 0, face * size + column).load_pair<true>(row));
  }
};

// Sets the imaginary parts on the diagonal of each matrix to twist g5. A right-hand side is a component.
struct SetCoarseTwist {
  BlockArray diagonal;
  float twist;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int component) const {
    auto* const column = reinterpret_cast<Complex<float>*>(diagonal.select(site.index, 0, component).data);
    column[component].im = 2 * component < diagonal.column_stride ? twist : -twist;
  }
};

constexpr std::uint64_t kTestVectorSeed = 1;

// Z4 noise that depends only on the global site and first_rhs + rhs.
struct FillCoarseNoise {
  Geometry geometry;
  const Coord* coordinates;
  BlockArray out;
  int first_rhs;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int rhs) const {
    RandomStream random(kTestVectorSeed, RandomUse::kTestVectors, geometry.get_global_index(coordinates[site.index]),
                        first_rhs + rhs);
    for (int row = 0; row < out.column_stride; row += 2) {
      const auto values = random.draw_z4<2>();
      out.select(site.index, 0, rhs).store_pair(row, {values[0], values[1]});
    }
  }
};

}  // namespace invert
