// Fields of complex tensors with any number of components, for several right-hand sides.
//
// The right-hand side is the outermost index. On a checkerboard, a field on all sites holds the even and then the odd
// ones. The executor decides the layout within a block of sites. A field starts as zero, and the sites that pad a block
// must stay zero.
#pragma once

#include <complex>

#include "lattice/lattice.hpp"

namespace invert {

struct FieldDescriptor {
  Lattice* lattice;
  int subset;           // kEven, kOdd or kAllSites
  int component_count;  // complex numbers per site
  Precision precision;
  int rhs_count;
  // The components that are encoded together. Only the default is understood by lattice/blas.hpp.
  int part_size = component_count == kWholePartSize ? kWholePartSize : kGenericPartSize;

  bool operator==(const FieldDescriptor&) const = default;

  Context& get_context() const { return lattice->get_context(); }
  int get_part_count() const { return (component_count + part_size - 1) / part_size; }
  std::size_t get_site_bytes() const { return get_part_count() * invert::get_site_bytes(precision, 2 * part_size); }
  bool has_two_parities() const { return subset == kAllSites && lattice->is_checkerboarded(); }
  // With two parities, this includes the padding of both.
  int get_site_count() const;

  FieldDescriptor with_precision(Precision other) const {
    return {lattice, subset, component_count, other, rhs_count, part_size};
  }
  FieldDescriptor with_rhs_count(int other) const {
    return {lattice, subset, component_count, precision, other, part_size};
  }
  FieldDescriptor with_subset(int other) const {
    return {lattice, other, component_count, precision, rhs_count, part_size};
  }

  // Calls visit(PartLayout<part_size>), to select the instance of a kernel.
  template <class Visit>
  void dispatch_parts(Visit&& visit) const {
    select_constant<kWholePartSize, kGenericPartSize>(
        part_size, [&](auto size) { visit(PartLayout<decltype(size)::value>{get_part_count()}); });
  }
};

class Field {
 public:
  explicit Field(const FieldDescriptor& descriptor);

  const FieldDescriptor& get_descriptor() const { return descriptor_; }
  Context& get_context() const { return descriptor_.get_context(); }
  Precision get_precision() const { return descriptor_.precision; }
  int get_rhs_count() const { return descriptor_.rhs_count; }
  int get_site_count() const { return descriptor_.get_site_count(); }
  FieldView get_view() const { return view_; }

  // For a field with two parities: an alias of one of them, which this field must outlive.
  Field get_parity(int parity) const;
  std::array<FieldView, 2> get_parity_views() const { return {get_parity(kEven).view_, get_parity(kOdd).view_}; }

  void clear();
  void clear(int rhs);

  // For double precision. `values` is this rank's block, indexed [rhs][site, x fastest][component]. It may hold fewer
  // right-hand sides than the field. Sites outside the subset are ignored.
  void upload(std::span<const std::complex<double>> values);
  void download(std::span<std::complex<double>> values) const;

 private:
  Field(const FieldDescriptor& descriptor, FieldView view) : descriptor_(descriptor), view_(view) {}
  void transfer(std::span<std::complex<double>> values, bool into_field) const;

  FieldDescriptor descriptor_;
  Buffer storage_;
  FieldView view_;
};

}  // namespace invert
