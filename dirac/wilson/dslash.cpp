#include "dirac/wilson/dslash.hpp"

namespace invert {
namespace {

// A GPU keeps its cache for the spinors if the links cannot stay there.
bool should_stream_links(const Lattice& lattice, LinkFormat format) {
  const Context& context = lattice.get_context();
  return context.is_gpu() && format.reals == kTwoRowLink &&
         kFaces * get_link_bytes(format) * lattice.get_geometry().get_volume() >
             context.get_executor().get_cache_bytes();
}

// The dslash keeps its links and up to four fields in the cache.
const Stencil* get_dslash_stencil(Lattice& lattice, int parity, LinkFormat format, int rhs_count) {
  const std::size_t link_bytes = should_stream_links(lattice, format) ? 0 : kFaces * get_link_bytes(format);
  return &lattice.get_stencil(parity, format.precision,
                              link_bytes + 4 * rhs_count * get_site_bytes(format.precision, 2 * kSpinColours));
}

}  // namespace

WilsonDslash::WilsonDslash(WilsonMatrix& matrix, LinkFormat format, int rhs_count, const StencilStages& stages)
    : stencils_{get_dslash_stencil(matrix.get_lattice(), kEven, format, rhs_count),
                get_dslash_stencil(matrix.get_lattice(), kOdd, format, rhs_count)},
      schedule_(matrix.get_context(),
                stencils_[kEven]->get_halo_bytes(PackHalos{format.precision}.get_halo_site_bytes()), rhs_count,
                stages) {
  const Geometry& geometry = matrix.get_lattice().get_geometry();
  const Executor& executor = matrix.get_context().get_executor();
  // The factor allows for a cache that the cores share.
  exceeds_cache_ = get_site_bytes(format.precision, 2 * kSpinColours) * geometry.get_half_volume() * rhs_count >
                   2 * executor.get_cache_bytes() * executor.get_chunk_count();
  const bool is_phased = format.reals == kTwoRowLink && matrix.get_parameters().theta != WilsonParameters{}.theta;
  for (const int parity : {kEven, kOdd}) {
    kernels_[parity] = {.precision = format.precision,
                        .link_variant = is_phased ? WilsonDslashKernel::kPhasedTwoRowLink : format.reals,
                        .stencil = stencils_[parity]->get_view(),
                        .links = matrix.get_links(parity, format),
                        .streams_links = should_stream_links(matrix.get_lattice(), format),
                        .single_factors = matrix.get_hop_factors<float>(format),
                        .double_factors = matrix.get_hop_factors<double>(format)};
  }
}

void WilsonDslash::apply(int parity, const FieldView& in, const DslashEpilogue& epilogue, Reduction* sums,
                         const PendingReduction& pending) {
  const Stencil& stencil = *stencils_[parity];
  WilsonDslashKernel kernel = kernels_[parity];
  kernel.in = in;
  kernel.epilogue = epilogue;
  kernel.uses_nontemporal_stores = exceeds_cache_ && !epilogue.reads_out();
  // Each application then begins with the sites that the previous one has left in the cache.
  StencilSites sites = stencil.get_sites();
  sites.interior.is_reversed = sites.boundary.is_reversed = parity == kOdd;
  const PackHalos pack{kernel.precision, stencil.get_halo_sources(), stencil.get_halo_starts(), in,
                       epilogue.update.active};
  schedule_.run(pack, kernel, sites, sums, pending);
}

}  // namespace invert
