#include "lattice/field.hpp"

#include <fmt/format.h>

#include "lattice/blas_kernels.hpp"

namespace invert {

int FieldDescriptor::get_site_count() const {
  const Geometry& geometry = lattice->get_geometry();
  if (has_two_parities()) return 2 * pad_site_count(geometry.get_half_volume());
  return subset == kAllSites ? geometry.get_volume() : geometry.get_half_volume();
}

Field::Field(const FieldDescriptor& descriptor) : descriptor_(descriptor) {
  if (descriptor.subset != kAllSites && !descriptor.lattice->is_checkerboarded())
    throw std::invalid_argument("a field on one parity needs a checkerboarded lattice");
  const std::size_t rhs_bytes = pad_site_count(get_site_count()) * descriptor.get_site_bytes();
  storage_ = get_context().allocate(rhs_bytes * descriptor.rhs_count);
  view_ = {storage_.get(), rhs_bytes};
  clear();
}

Field Field::get_parity(int parity) const {
  if (!descriptor_.has_two_parities()) throw std::invalid_argument("the field does not have two parities");
  return {descriptor_.with_subset(parity), {view_.data + parity * view_.rhs_bytes / 2, view_.rhs_bytes}};
}

// A CPU's threads first touch the pages that they will process in a kernel.
void Field::clear(int rhs) {
  const std::size_t subset_count = descriptor_.has_two_parities() ? 2 : 1;
  const std::size_t bytes = pad_site_count(get_site_count()) * descriptor_.get_site_bytes() / subset_count;
  for (std::size_t subset = 0; subset < subset_count; ++subset)
    get_context().clear(view_[rhs].data + subset * bytes, bytes);
}

void Field::clear() {
  if (storage_ && get_context().is_gpu()) return get_context().clear(view_.data, view_.rhs_bytes * get_rhs_count());
  for (int rhs = 0; rhs < get_rhs_count(); ++rhs) clear(rhs);
}

// A GPU stages one right-hand side at a time.
void Field::transfer(std::span<std::complex<double>> values, bool into_field) const {
  Context& context = get_context();
  const Geometry& geometry = descriptor_.lattice->get_geometry();
  const std::size_t rhs_size = std::size_t{1} * geometry.get_volume() * descriptor_.component_count;
  if (get_precision() != Precision::kDouble || values.size() % rhs_size != 0 ||
      std::cmp_greater(values.size() / rhs_size, get_rhs_count())) {
    throw std::invalid_argument(fmt::format("cannot transfer {} values to or from a field of {} x {} in {} precision",
                                            values.size(), get_rhs_count(), rhs_size, to_string(get_precision())));
  }
  const Buffer staging = context.allocate(context.is_gpu() ? rhs_size * sizeof(values[0]) : 0);
  for (int rhs = 0; rhs * rhs_size < values.size(); ++rhs) {
    const std::span host = values.subspan(rhs * rhs_size, rhs_size);
    const auto run_on_subset = [&](const Field& field) {
      descriptor_.dispatch_parts([&]<int Size>(PartLayout<Size> parts) {
        context.run(
            TransferSites<Size>{
                parts, geometry, field.descriptor_.subset, descriptor_.component_count, field.view_.skip_rhs(rhs),
                staging ? get_data_as<Complex<double>>(staging) : reinterpret_cast<Complex<double>*>(host.data()),
                into_field},
            field.get_site_count());
      });
    };
    if (staging && (into_field || descriptor_.subset != kAllSites))
      context.copy(staging.get(), host.data(), host.size_bytes());
    if (descriptor_.has_two_parities()) {
      for (const int parity : {kEven, kOdd}) run_on_subset(get_parity(parity));
    } else {
      run_on_subset(*this);
    }
    if (staging && !into_field) context.copy(host.data(), staging.get(), host.size_bytes());
  }
  context.synchronize();
}

void Field::upload(std::span<const std::complex<double>> values) {
  transfer({const_cast<std::complex<double>*>(values.data()), values.size()}, true);
}

void Field::download(std::span<std::complex<double>> values) const { transfer(values, false); }

}  // namespace invert
