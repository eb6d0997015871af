#include "measure/field_algebra.hpp"

#include "lattice/reduction.hpp"
#include "measure/field_kernels.hpp"
#include "measure/momentum_projection.hpp"

namespace invert {
namespace {

Complex<double> to_kernel_complex(std::complex<double> z) { return {z.real(), z.imag()}; }

Tensor<double, kSpins, kSpins> to_tensor(const SpinMatrix& matrix) {
  Tensor<double, kSpins, kSpins> tensor;
  std::ranges::transform(matrix.entries, tensor.entries, to_kernel_complex);
  return tensor;
}

// A GPU stages one right-hand side at a time. Its copies take host and device addresses alike.
void transfer_slices(const TimeSlicePropagator& field, Spinor<double>* array, bool into_field) {
  Context& context = field.get_lattice().get_context();
  const Geometry& geometry = field.get_lattice().get_geometry();
  const std::size_t rhs_bytes = sizeof(Spinor<double>) * geometry.get_volume();
  const Buffer staging = context.allocate(context.is_gpu() ? rhs_bytes : 0);
  for (int rhs = 0; rhs < field.get_rhs_count(); ++rhs, array += geometry.get_volume()) {
    if (staging && into_field) context.copy(staging.get(), array, rhs_bytes);
    context.run(TransferSpinorArray{geometry.get_slice_volume(), get_rhs_slices(field, rhs),
                                    staging ? get_data_as<Spinor<double>>(staging) : array, into_field},
                geometry.get_slice_volume(), geometry.get_local_extent()[kTime]);
    if (staging && !into_field) context.copy(array, staging.get(), rhs_bytes);
  }
  context.synchronize();
}

}  // namespace

TimeSlicePropagator make_slice_field(const Lattice& lattice, int rhs_count) {
  return {lattice, lattice.get_geometry().get_local_extent()[kTime], MemorySpace::kDevice, rhs_count};
}

int count_slice_rhs(const TimeSlicePropagator& field) {
  return field.get_lattice().get_geometry().get_local_extent()[kTime] * field.get_rhs_count();
}

void upload_slices(const TimeSlicePropagator& field, const std::complex<double>* values) {
  transfer_slices(field, reinterpret_cast<Spinor<double>*>(const_cast<std::complex<double>*>(values)), true);
}

void download_slices(const TimeSlicePropagator& field, std::complex<double>* values) {
  transfer_slices(field, reinterpret_cast<Spinor<double>*>(values), false);
}

void copy_rhs(const TimeSlicePropagator& to, int to_first, const TimeSlicePropagator& from, int from_first, int count) {
  const Lattice& lattice = to.get_lattice();
  for (int t = 0; t < lattice.get_geometry().get_local_extent()[kTime]; ++t)
    lattice.get_context().copy(to[t][to_first].data, from[t][from_first].data, count * to[t].rhs_bytes);
}

void add_scaled_field(const TimeSlicePropagator& y, std::span<const std::complex<double>> a,
                      const TimeSlicePropagator& x) {
  const Lattice& lattice = y.get_lattice();
  for (int first = 0; first < count_slice_rhs(y); first += kMaxRhsCount) {
    const int count = std::min(kMaxRhsCount, count_slice_rhs(y) - first);
    Axpy<kSpinColours> kernel{{{}, Precision::kDouble}, x[0].skip_rhs(first), y[0].skip_rhs(first)};
    for (int i = 0; i < count; ++i) kernel.a[i] = to_kernel_complex(a[(first + i) % y.get_rhs_count()]);
    lattice.get_context().run(kernel, lattice.get_geometry().get_slice_volume(), count);
  }
}

std::vector<std::complex<double>> compute_inner_products(const TimeSlicePropagator& x, const TimeSlicePropagator& y) {
  constexpr int kSumCount = 3;  // |y|^2, and both parts of the product
  Context& context = y.get_lattice().get_context();
  const int site_count = y.get_lattice().get_geometry().get_slice_volume();
  Reduction reduction(context, site_count, count_slice_rhs(y), kSumCount);
  reduction.add(InnerProduct<kSpinColours>{{{}, Precision::kDouble}, x[0], y[0]}, site_count);
  const std::vector<double> sums = reduction.read_local_totals();
  std::vector<std::complex<double>> products(y.get_rhs_count());
  for (std::size_t i = 0; i < sums.size() / kSumCount; ++i)
    products[i % products.size()] += std::complex(sums[kSumCount * i + 1], sums[kSumCount * i + 2]);
  context.get_ranks().sum({reinterpret_cast<double*>(products.data()), 2 * products.size()});
  return products;
}

void multiply_spin_matrices(const Lattice& lattice, const FieldView& out, const SpinMatrix& left, const FieldView& in,
                            const SpinMatrix& right, int rhs_count) {
  lattice.get_context().run(MultiplySpinMatrices{out, in, to_tensor(left), to_tensor(right)},
                            lattice.get_geometry().get_slice_volume(), rhs_count);
}

void multiply_plane_wave(const Lattice& lattice, const FieldView& out, const FieldView& in, const Momentum& p,
                         const Coord& origin, int rhs_count) {
  const Geometry& geometry = lattice.get_geometry();
  std::vector<Complex<double>> table = make_phase_table(geometry, origin, {p});
  for (Complex<double>& phase : table) phase = conj(phase);
  const Buffer phases = lattice.get_context().upload<Complex<double>>(table);
  lattice.get_context().run(
      MultiplyPlaneWave{geometry.get_local_extent(), get_data_as<Complex<double>>(phases), out, in},
      geometry.get_slice_volume(), rhs_count);
}

}  // namespace invert
