#include "dirac/coarse/galerkin.hpp"

#include "dirac/coarse/coarse_stencil.hpp"
#include "dirac/coarse/galerkin_kernels.hpp"

namespace invert {
namespace {

ApplyWilsonToBasis make_wilson_kernel(WilsonMatrix& fine, LinkFormat format, const Transfer& transfer) {
  const SlotTable& table = transfer.get_slot_table();
  const Coord& block = transfer.get_block();
  ApplyWilsonToBasis kernel{
      .view = {fine.get_lattice().get_geometry(),
               transfer.get_basis(),
               {transfer.get_slots(kEven), transfer.get_slots(kOdd)},
               table.get_count()},
      .table = table,
      .vector_count = transfer.get_vector_count(),
      .block = block,
      .by_block = {Divisor(block[0]), Divisor(block[1]), Divisor(block[2]), Divisor(block[3])},
      .format = format,
      .links = {fine.get_links(kEven, format), fine.get_links(kOdd, format)},
      .clover = {fine.get_diagonal(kEven, format.precision).clover, fine.get_diagonal(kOdd, format.precision).clover},
      .kappa = static_cast<float>(fine.get_spatial_kappa()),
      .factors = fine.get_hop_factors<float>(format),
      .face_rows = {kChiralSize * table.get_count()}};
  for (int face = 0; face < kFaces; ++face) {
    const auto site_count = static_cast<int>(compute_volume(block) / block[get_face_dimension(face)]);
    kernel.face_rows[face + 1] =
        kernel.face_rows[face] + (transfer.get_coarse_lattice().has_neighbours(face) ? kChiralSize * site_count : 0);
  }
  return kernel;
}

}  // namespace

void compute_galerkin_product(CoarseMatrix& coarse, WilsonMatrix& fine, LinkFormat format, const Transfer& transfer) {
  Context& context = fine.get_context();
  const Geometry& geometry = fine.get_lattice().get_geometry();
  const int size = transfer.get_vector_count();
  ApplyWilsonToBasis kernel = make_wilson_kernel(fine, format, transfer);

  PackBasis pack{kernel.view};
  FaceBytes halo_bytes{};
  for (int face = 0; face < kFaces; ++face) {
    const int mu = get_face_dimension(face);
    const int site_count = geometry.is_partitioned(mu) ? geometry.get_volume() / geometry.get_local_extent()[mu] : 0;
    pack.starts[face + 1] = pack.starts[face] + site_count;
    halo_bytes[face] = site_count * BasisView::kHaloSiteBytes;
  }
  StencilSchedule schedule(context, halo_bytes, size);
  kernel.halos = schedule.exchange(pack, pack.starts[kFaces]);

  const auto& rows = kernel.face_rows;
  const int aggregate_count = coarse.get_lattice().get_site_count();
  const int chunk_size =
      select_chunk_size(context, aggregate_count, BlockMatrices::Shape{rows[kFaces], 2 * size, 1, 2}.get_block_bytes());
  const BlockMatrices images(context, {rows[kFaces], 2 * size, chunk_size, 2});
  const BlockMatrices face_basis(context, {rows[kFaces] - rows[0], size, chunk_size, 2});
  kernel.images = images.get_view();
  kernel.face_basis = face_basis.get_view();
  context.get_executor().run_in_parallel_region([&] {
    for (int first = 0; first < aggregate_count; first += chunk_size) {
      const int count = std::min(chunk_size, aggregate_count - first);
      const auto project = [&](const BlockArray& out, const BlockArray& basis, int first_row, int last_row) {
        context.run(BlockProduct{size, 2 * size, last_row - first_row, 2, 1, true, basis, kernel.images.skip(first_row),
                                 out.with_part_stride(size)},
                    count);
      };
      kernel.first_aggregate = first;
      context.run(kernel, count * kernel.table.get_count(), (size - 1) / get_column_lane_count(context.is_gpu()) + 1);
      project(coarse.get_diagonal().get_view().select(first), transfer.get_basis().select(first), 0, rows[0]);
      for (int face = 0; face < kFaces; ++face) {
        project(coarse.get_links().get_view().select(first, 0, face * 2 * size),
                kernel.face_basis.skip(rows[face] - rows[0]), rows[face], rows[face + 1]);
      }
    }
  });
  coarse.set_twist(fine.get_twist());
  context.synchronize();  // before the halos are released
}

// Applies each group of terms to the columns of P, and restricts the result.
void compute_galerkin_product(CoarseMatrix& coarse, const CoarseMatrix& fine, const Transfer& transfer) {
  const CoarseLattice& lattice = fine.get_lattice();
  const int size = coarse.get_component_count();
  const BlockMatrices columns = lattice.make_vector(kAllSites, fine.get_component_count(), size);
  BlockMatrices images = lattice.make_vector(kAllSites, fine.get_component_count(), size);
  const auto split_parities = [&](const BlockMatrices& vector) {
    return std::array<ParityVector, 2>{
        {{kEven, vector.get_view()}, {kOdd, vector.get_view().select(lattice.get_first_site(kOdd))}}};
  };
  BlockMatrices identity(lattice.get_context(), {size, size});
  identity.copy_blocks(identity.get_view(), 1, nullptr, 1);
  transfer.prolong(split_parities(columns), {identity.get_view().data, false, size}, size);

  const auto leaves_aggregate = [&](const Coord& x, int face) {
    const int extent = transfer.get_block()[get_face_dimension(face)];
    return coarse.get_lattice().has_neighbours(face) &&
           x[get_face_dimension(face)] % extent == (get_face_sign(face) > 0 ? extent - 1 : 0);
  };
  CoarseStencil stencil(lattice, kAllSites, fine.get_component_count(), size);
  const auto project = [&](const BlockArray& out, const Buffer& terms, const Addend& addend) {
    stencil.apply(fine.get_links(), {.even = columns.get_view(),
                                     .odd = columns.get_view().select(lattice.get_first_site(kOdd)),
                                     .out = images.get_view(),
                                     .addends = {addend},
                                     .terms = get_data_as<TermSource>(terms)});
    transfer.restrict_to(out, split_parities(images), size);
  };
  multiply_sites(images, fine.get_diagonal(), columns.get_view());
  project(coarse.get_diagonal().get_view(), stencil.select_terms(std::not_fn(leaves_aggregate)), {images.get_view()});
  for (int face = 0; face < kFaces; ++face) {
    project(coarse.get_links().get_view().select(0, 0, face * size),
            stencil.select_terms([&](const Coord& x, int other) { return other == face && leaves_aggregate(x, face); }),
            {});
  }
  lattice.get_context().synchronize();  // before the halos are released
}

}  // namespace invert
