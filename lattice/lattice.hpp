// One rank's block of a lattice, and the order of its sites. Any number of lattices can share a Context.
#pragma once

#include <tuple>

#include "lattice/context.hpp"
#include "lattice/stencil/stencil.hpp"

namespace invert {

enum class SiteOrder {
  kCheckerboard,   // the even sites, then the odd ones (lattice/geometry.hpp); every local extent must be even
  kLexicographic,  // x fastest; any extent
};

class Lattice {
 public:
  // Halos are exchanged in those partitioned dimensions of `context` whose bit is set in `dimension_mask`.
  Lattice(Context& context, const Coord& local_extent, SiteOrder order = SiteOrder::kCheckerboard,
          int dimension_mask = 15);
  Lattice(const Lattice&) = delete;
  Lattice& operator=(const Lattice&) = delete;

  Context& get_context() const { return context_; }
  const Geometry& get_geometry() const { return geometry_; }
  bool is_checkerboarded() const { return order_ == SiteOrder::kCheckerboard; }

  // For a stencil on fields of `precision` that writes the sites of `subset`: a parity, or kAllSites of a lexicographic
  // lattice. `bytes_per_site` is what it keeps in the cache, by which the sites are tiled; zero for no tiling.
  const Stencil& get_stencil(int subset, Precision precision, std::size_t bytes_per_site = 0);

 private:
  Context& context_;
  SiteOrder order_;
  Geometry geometry_;
  std::map<std::tuple<int, VectorShape, Traversal>, Stencil> stencils_;
};

// Of the rank at `grid_position`.
Geometry make_geometry(const Decomposition& decomposition, const Coord& grid_position);

}  // namespace invert
