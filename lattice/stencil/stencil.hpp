// The tables of a nearest-neighbour stencil on the sites of one subset, for work items of a given shape.
#pragma once

#include "lattice/context.hpp"

namespace invert {

// The order in which a stencil visits its sites. Each is read from three time slices, which the cache may not hold. So
// each of `chunk_count` equal chunks of the sites goes through all its times for `depth` planes in z, then for the
// next.
struct Traversal {
  int depth;
  int chunk_count = 1;

  auto operator<=>(const Traversal&) const = default;
};

// An item belongs to the boundary if any of its sites reads a halo.
struct StencilSites {
  int pack_site_count = 0;
  SiteSet interior;
  SiteSet boundary;
};

class Stencil {
 public:
  // A stencil on a parity reads the other parity. One on kAllSites reads and writes all sites in lexicographic order.
  Stencil(Context& context, const Geometry& geometry, int subset, VectorShape shape, Traversal traversal);

  const StencilSites& get_sites() const { return sites_; }
  // The neighbours of the sites of a parity.
  const StencilView& get_view() const { return view_; }
  // Those of lexicographic sites, for each face. A step `crosses` only where it reads a halo.
  const std::array<GatherTable, kFaces>& get_neighbour_tables() const { return neighbour_tables_; }

  // The halos to be sent form one sequence, each padded to whole blocks: halo f starts at get_halo_starts()[f].
  const std::array<int, kFaces + 1>& get_halo_starts() const { return halo_starts_; }
  // The input site for each position in that sequence.
  GatherTable get_halo_sources() const { return halo_sources_; }
  // The size of each halo, for one right-hand side.
  FaceBytes get_halo_bytes(std::size_t site_bytes) const;

 private:
  bool is_lexicographic() const { return view_.parity == kAllSites; }
  GatherTable upload(const GatherTableBuilder& builder);
  GatherTable upload(std::span<const Neighbour> sources);
  void split_sites(Traversal traversal);
  void arrange_in_tiles(std::vector<int>& starts, Traversal traversal) const;
  void build_parity_neighbours();
  void build_lexicographic_neighbours(int face);
  void build_halo_sources();

  Context& context_;
  VectorShape shape_;
  int site_count_;
  std::vector<Buffer> buffers_;
  StencilView view_;
  StencilSites sites_;
  std::array<GatherTable, kFaces> neighbour_tables_;
  std::array<int, kFaces + 1> halo_starts_{};
  GatherTable halo_sources_;
};

}  // namespace invert
