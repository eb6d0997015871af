#include "measure/time_slice_propagator.hpp"

#include "measure/slice_kernels.hpp"

namespace invert {

TimeSlicePropagator::TimeSlicePropagator(const Lattice& lattice, int slice_count, MemorySpace space, int rhs_count)
    : lattice_(lattice),
      space_(space),
      rhs_count_(rhs_count),
      rhs_bytes_(pad_site_count(lattice.get_geometry().get_slice_volume()) * sizeof(Spinor<double>)),
      storage_(lattice.get_context().allocate_zeroed(slice_count * get_slice_bytes(), space)) {}

std::vector<std::complex<double>> TimeSlicePropagator::read_slice(int slice) const {
  Context& context = lattice_.get_context();
  const int site_count = lattice_.get_geometry().get_slice_volume();
  std::vector<std::complex<double>> values(std::size_t{kSpinColours} * kPropagatorRhsCount * site_count);
  const Buffer staging = context.allocate(std::span(values).size_bytes());
  context.run(ExportSlice{(*this)[slice], get_data_as<Link>(staging)}, site_count, kSpins * kSpins);
  context.copy_sync(values.data(), staging.get(), std::span(values).size_bytes());
  return values;
}

void TimeSlicePropagator::write_slice(int slice, std::span<const std::complex<double>> values) const {
  Context& context = lattice_.get_context();
  const Buffer staging = context.upload(values);
  context.run(ImportSlice{(*this)[slice], get_data_as<Link>(staging)}, lattice_.get_geometry().get_slice_volume(),
              kPropagatorRhsCount);
  context.synchronize();
}

}  // namespace invert
