#include "lattice/blas.hpp"

#include <fmt/format.h>

namespace invert {
namespace {

std::vector<double> reduce_products(const FieldView& x, const Field& y, Reduction& sums) {
  y.get_descriptor().dispatch_parts([&]<int Size>(PartLayout<Size> parts) {
    sums.add(InnerProduct<Size>{{parts, y.get_precision()}, x, y.get_view()}, y.get_site_count());
  });
  return sums.read_global_totals();
}

std::string describe_field(const FieldDescriptor& field) {
  return fmt::format("subset {}, {} components, {} precision, rhs_count {}", field.subset, field.component_count,
                     to_string(field.precision), field.rhs_count);
}

}  // namespace

void check_compatible(const FieldDescriptor& first, const FieldDescriptor& second, bool may_convert) {
  if (first == (may_convert ? second.with_precision(first.precision) : second) && first.rhs_count <= kMaxRhsCount)
    return;
  throw std::invalid_argument(
      fmt::format("the fields ({}) and ({}) must agree, share a lattice, and have rhs_count <= {}",
                  describe_field(first), describe_field(second), kMaxRhsCount));
}

void copy_field(Field& to, const Field& from, std::span<const double> scale) {
  to.get_descriptor().dispatch_parts(
      [&]<int Size>(PartLayout<Size> /*parts*/) { run_convert<Size>(to, from, scale, false); });
}

void add_field(Field& to, const Field& from, std::span<const double> scale) {
  to.get_descriptor().dispatch_parts(
      [&]<int Size>(PartLayout<Size> /*parts*/) { run_convert<Size>(to, from, scale, true); });
}

void axpy(std::span<const std::complex<double>> a, const Field& x, Field& y) {
  check_compatible(x.get_descriptor(), y.get_descriptor());
  y.get_descriptor().dispatch_parts([&]<int Size>(PartLayout<Size> parts) {
    Axpy<Size> kernel{{parts, y.get_precision()}, x.get_view(), y.get_view()};
    for (int rhs = 0; rhs < y.get_rhs_count(); ++rhs) kernel.a[rhs] = {a[rhs].real(), a[rhs].imag()};
    y.get_context().run(kernel, y.get_site_count(), y.get_rhs_count());
  });
}

std::vector<double> compute_norm2(const Field& x, Reduction& sums) { return reduce_products({}, x, sums); }

std::vector<double> compute_norm2(const Field& x) {
  Reduction sums(x.get_context(), x.get_site_count(), x.get_rhs_count());
  return compute_norm2(x, sums);
}

std::vector<std::complex<double>> compute_inner_product(const Field& x, const Field& y) {
  check_compatible(x.get_descriptor(), y.get_descriptor());
  Reduction reduction(y.get_context(), y.get_site_count(), y.get_rhs_count(), 3);
  const std::vector<double> sums = reduce_products(x.get_view(), y, reduction);
  std::vector<std::complex<double>> products(y.get_rhs_count());
  for (std::size_t rhs = 0; rhs < products.size(); ++rhs) products[rhs] = {sums[3 * rhs + 1], sums[3 * rhs + 2]};
  return products;
}

void fill_gaussian_noise(Field& field, std::uint64_t key, int first_rhs, int rhs_count) {
  const FieldDescriptor& descriptor = field.get_descriptor();
  check_compatible(descriptor, descriptor.with_precision(Precision::kDouble));
  const auto fill = [&](const Field& subset) {
    descriptor.dispatch_parts([&]<int Size>(PartLayout<Size> parts) {
      field.get_context().run(
          FillGaussianNoise<Size>{parts, descriptor.lattice->get_geometry(), subset.get_descriptor().subset,
                                  descriptor.component_count, subset.get_view(), key, first_rhs},
          subset.get_site_count(), rhs_count);
    });
  };
  if (!descriptor.has_two_parities()) return fill(field);
  for (const int parity : {kEven, kOdd}) fill(field.get_parity(parity));
}

}  // namespace invert
