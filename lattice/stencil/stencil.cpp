#include "lattice/stencil/stencil.hpp"

#include <algorithm>

namespace invert {

Stencil::Stencil(Context& context, const Geometry& geometry, int subset, VectorShape shape, Traversal traversal)
    : context_(context),
      shape_(shape),
      site_count_(subset == kAllSites ? geometry.get_volume() : geometry.get_half_volume()),
      view_{geometry, subset, {}},
      sites_{.interior = {site_count_}} {
  for (int face = 0; face < kFaces; ++face) {
    const int mu = get_face_dimension(face);
    halo_starts_[face + 1] =
        halo_starts_[face] +
        (geometry.is_partitioned(mu) ? pad_site_count(site_count_ / geometry.get_local_extent()[mu]) : 0);
  }
  sites_.pack_site_count = halo_starts_[kFaces];
  if (context.is_estimating()) {
    // Building the tables takes time in proportion to the volume. An entry has about two segments.
    const std::size_t item_bytes =
        sizeof(int) + (shape.lanes > 1 || is_lexicographic() ? 2 * sizeof(GatherSegment) * kFaces : 0);
    buffers_.push_back(
        context.allocate(item_bytes * (site_count_ / shape.lanes) + sizeof(GatherSegment) * sites_.pack_site_count));
    return;
  }
  for (int face = 0; is_lexicographic() && face < kFaces; ++face) build_lexicographic_neighbours(face);
  if (!is_lexicographic() && shape.lanes > 1) build_parity_neighbours();
  if (geometry.get_partition() != 0 || traversal.depth < geometry.get_local_extent()[2]) split_sites(traversal);
  if (geometry.get_partition() != 0) build_halo_sources();
}

FaceBytes Stencil::get_halo_bytes(std::size_t site_bytes) const {
  FaceBytes bytes{};
  for (int face = 0; face < kFaces; ++face) bytes[face] = (halo_starts_[face + 1] - halo_starts_[face]) * site_bytes;
  return bytes;
}

GatherTable Stencil::upload(const GatherTableBuilder& builder) {
  return {get_data_as<GatherSegment>(buffers_.emplace_back(context_.upload(builder.get_segments()))),
          get_data_as<std::int32_t>(buffers_.emplace_back(context_.upload(builder.get_shuffles())))};
}

GatherTable Stencil::upload(std::span<const Neighbour> sources) {
  GatherTableBuilder builder((sources.size() + shape_.lanes - 1) / shape_.lanes, shape_);
  builder.set_entries(sources);
  return upload(builder);
}

// The items of one block of memory stay together.
void Stencil::arrange_in_tiles(std::vector<int>& starts, Traversal traversal) const {
  const Geometry& geometry = view_.geometry;
  if (traversal.depth >= geometry.get_local_extent()[2]) return;
  for (int chunk = 0; chunk < traversal.chunk_count; ++chunk) {
    const auto first = starts.begin() + std::ssize(starts) * chunk / traversal.chunk_count;
    const auto last = starts.begin() + std::ssize(starts) * (chunk + 1) / traversal.chunk_count;
    std::vector<std::vector<int>> tiles(geometry.get_local_extent()[2] / traversal.depth + 1);
    std::for_each(first, last, [&](int start) {
      tiles[geometry.get_coordinates(view_.parity, start / kSiteBlock * kSiteBlock)[2] / traversal.depth].push_back(
          start);
    });
    auto next = first;
    for (const std::vector<int>& tile : tiles) next = std::ranges::copy(tile, next).out;
  }
}

void Stencil::split_sites(Traversal traversal) {
  const Geometry& geometry = view_.geometry;
  std::vector<int> interior;
  std::vector<int> boundary;
  for (int first = 0; first < site_count_; first += shape_.lanes) {
    bool needs_halo = false;
    for (int index = first; index < std::min(first + shape_.lanes, site_count_); ++index) {
      needs_halo = needs_halo || geometry.get_halo_mask(geometry.get_coordinates(view_.parity, index)) != 0;
    }
    if (needs_halo && (boundary.empty() || boundary.back() / kSiteBlock != first / kSiteBlock)) ++view_.boundary_blocks;
    (needs_halo ? boundary : interior).push_back(first);
  }
  const auto make_site_set = [&](std::vector<int>& starts) {
    arrange_in_tiles(starts, traversal);
    return SiteSet{static_cast<int>(starts.size()) * shape_.lanes,
                   get_data_as<int>(buffers_.emplace_back(context_.upload<int>(starts)))};
  };
  sites_.interior = make_site_set(interior);
  sites_.boundary = make_site_set(boundary);
}

void Stencil::build_parity_neighbours() {
  const Geometry& geometry = view_.geometry;
  const std::size_t item_count = (site_count_ + shape_.lanes - 1) / shape_.lanes;
  GatherTableBuilder builder((item_count + kPrefetchDistance) * kFaces, shape_);  // the last items prefetch too
  std::array<std::vector<Neighbour>, kFaces> sources;
  for (std::size_t item = 0; item < item_count; ++item) {
    const int first = static_cast<int>(item) * shape_.lanes;
    for (int index = first; index < std::min(first + shape_.lanes, site_count_); ++index) {
      const Site site = geometry.get_site(view_.parity, index);
      for (int face = 0; face < kFaces; ++face) {
        Neighbour& source = sources[face].emplace_back(geometry.get_neighbour(site, face));
        // A periodic wrap in space needs no segment of its own.
        if (get_face_dimension(face) != kTime && !geometry.is_partitioned(get_face_dimension(face)))
          source.crosses = false;
      }
    }
    for (int face = 0; face < kFaces; ++face) {
      builder.set_entry(item * kFaces + face, sources[face]);
      sources[face].clear();
    }
  }
  view_.table = upload(builder);
}

void Stencil::build_lexicographic_neighbours(int face) {
  const Geometry& geometry = view_.geometry;
  const Coord& extent = geometry.get_local_extent();
  const int mu = get_face_dimension(face);
  std::vector<Neighbour> sources(site_count_);
  for (int index = 0; index < site_count_; ++index) {
    const Coord x = from_lexicographic(index, extent);
    Coord next = shift_coordinate(x, face);
    next[mu] = (next[mu] + extent[mu]) % extent[mu];
    sources[index] = geometry.reads_halo(x, face) ? Neighbour{geometry.get_face_index(x, mu), true}
                                                  : Neighbour{static_cast<int>(to_lexicographic(next, extent)), false};
  }
  neighbour_tables_[face] = upload(sources);
}

void Stencil::build_halo_sources() {
  const Geometry& geometry = view_.geometry;
  std::vector<Neighbour> sources(halo_starts_[kFaces], Neighbour{0, false});
  for (int index = 0; index < site_count_; ++index) {
    const Coord x = geometry.get_coordinates(is_lexicographic() ? kAllSites : 1 - view_.parity, index);
    for (int face = 0; face < kFaces; ++face) {
      if (!geometry.reads_halo(x, face)) continue;
      const int mu = get_face_dimension(face);
      sources[halo_starts_[face] +
              (is_lexicographic() ? geometry.get_face_index(x, mu) : geometry.get_halo_index(x, mu))]
          .index = index;
    }
  }
  halo_sources_ = upload(sources);
}

}  // namespace invert
