#include "dirac/coarse/coarse_stencil.hpp"

#include "lattice/dense/copy_kernels.hpp"

namespace invert {

CoarseStencil::CoarseStencil(const CoarseLattice& lattice, int subset, int component_count, int rhs_count)
    : lattice_(lattice),
      subset_(subset),
      first_site_(lattice.get_first_site(subset)),
      shape_{component_count, rhs_count, lattice.get_site_count(subset)},
      terms_(std::size_t{kFaces} * shape_.block_count) {
  Context& context = lattice.get_context();
  std::vector<TermSource> sent;
  FaceBytes halo_bytes{};
  for (int face = 0; face < kFaces; ++face) {
    for (int site = 0; lattice.has_neighbours(face) && site < shape_.block_count; ++site)
      terms_[site * kFaces + face] = make_local_source(lattice.get_local_neighbour(first_site_ + site, face));
    const bool has_halo =
        lattice.has_neighbours(face) && lattice.get_geometry().is_partitioned(get_face_dimension(face));
    if (has_halo) connect_face(face, sent);
    sent_starts_[face + 1] = static_cast<int>(sent.size());
    if (!has_halo || get_face_sign(face) > 0) continue;
    const double max_count = context.get_ranks().max(
        std::max(sent_starts_[face + 1] - sent_starts_[face], sent_starts_[face] - sent_starts_[face - 1]));
    halo_bytes[face - 1] = halo_bytes[face] = static_cast<std::size_t>(max_count) * shape_.get_block_bytes();
  }

  std::vector<int> interior;
  std::vector<int> boundary;
  for (int site = 0; site < shape_.block_count; ++site) {
    const bool reads_halo = std::ranges::any_of(std::span(terms_).subspan(site * kFaces, kFaces),
                                                [](TermSource term) { return term.buffer < kFaces; });
    (reads_halo ? boundary : interior).push_back(site);
  }
  device_terms_ = context.upload<TermSource>(terms_);
  sent_ = context.upload<TermSource>(sent);
  interior_ = context.upload<int>(interior);
  boundary_ = context.upload<int>(boundary);
  sites_ = {sent_starts_[kFaces] * (component_count / 2) * rhs_count,
            {static_cast<int>(interior.size()), get_data_as<int>(interior_)},
            {static_cast<int>(boundary.size()), get_data_as<int>(boundary_)}};
  schedule_ = std::make_unique<StencilSchedule>(context, halo_bytes, 1, StencilStages{});
}

TermSource CoarseStencil::make_local_source(int site) const {
  const int first_odd = lattice_.get_first_site(kOdd);
  return site < first_odd ? TermSource{TermSource::kFirstInput, static_cast<std::uint32_t>(site)}
                          : TermSource{TermSource::kSecondInput, static_cast<std::uint32_t>(site - first_odd)};
}

// Sender and receiver both list, in lexicographic order, the pairs of sites whose receiving end is in the subset.
void CoarseStencil::connect_face(int face, std::vector<TermSource>& sent) {
  const Geometry& geometry = lattice_.get_geometry();
  const auto is_written = [&](const Coord& x) { return subset_ == kAllSites || lattice_.get_parity(x) == subset_; };
  std::uint32_t received_count = 0;
  for (int site = 0; site < geometry.get_volume(); ++site) {
    const Coord x = from_lexicographic(site, geometry.get_local_extent());
    if (!geometry.crosses(x, face)) continue;
    const int index = lattice_.get_index(x);
    if (is_written(shift_coordinate(x, face))) sent.push_back(make_local_source(index));
    if (is_written(x))
      terms_[(index - first_site_) * kFaces + face] = {static_cast<std::uint32_t>(face), received_count++};
  }
}

Buffer CoarseStencil::select_terms(const std::function<bool(const Coord&, int)>& is_selected) const {
  std::vector<TermSource> selected = terms_;
  for (int term = 0; term < std::ssize(selected); ++term) {
    if (!is_selected(lattice_.get_coordinates(first_site_ + term / kFaces), term % kFaces)) selected[term] = {};
  }
  return lattice_.get_context().upload<TermSource>(selected);
}

void CoarseStencil::apply(const BlockMatrices& links, const Arguments& arguments) {
  const int size = shape_.rows;
  BlockArray matrices = links.get_view().select(first_site_);
  matrices.term_stride = std::int64_t{size} * size;
  const BlockArray even{arguments.even.data, false, size, std::int64_t{size} * shape_.columns};
  schedule_->run(
      PackBlocks{even, arguments.odd.data, size / 2 * shape_.columns, get_data_as<TermSource>(sent_), sent_starts_},
      BlockProduct{.rows = size,
                   .columns = shape_.columns,
                   .depth = size,
                   .term_count = kFaces,
                   .a = matrices,
                   .b = even,
                   .out = arguments.out,
                   .weight = arguments.weight,
                   .addends = arguments.addends,
                   .sources = arguments.terms != nullptr ? arguments.terms : get_data_as<TermSource>(device_terms_),
                   .second_b = arguments.odd.data},
      sites_);
}

}  // namespace invert
