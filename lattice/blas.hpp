// Vector operations on fields with any site tensor. Coefficients and results have one element for each right-hand side,
// of which there are at most kMaxRhsCount. A coefficient of zero leaves that right-hand side unchanged, and unread.
#pragma once

#include "lattice/blas_kernels.hpp"
#include "lattice/field.hpp"
#include "lattice/reduction.hpp"

namespace invert {

// Throws std::invalid_argument unless the fields have equal descriptors, apart from the precision if `may_convert`.
void check_compatible(const FieldDescriptor& first, const FieldDescriptor& second, bool may_convert = false);

// to = scale Transform(from), or to += that. The precisions may differ.
template <int Size, class Transform = std::identity>
void run_convert(Field& to, const Field& from, std::span<const double> scale, bool accumulates) {
  check_compatible(to.get_descriptor(), from.get_descriptor(), true);
  Convert<Size, Transform> kernel{{to.get_descriptor().get_part_count()},
                                  to.get_precision(),
                                  from.get_precision(),
                                  to.get_view(),
                                  from.get_view(),
                                  accumulates};
  for (int rhs = 0; rhs < to.get_rhs_count(); ++rhs) kernel.scale[rhs] = scale.empty() ? 1 : scale[rhs];
  to.get_context().run(kernel, to.get_site_count(), to.get_rhs_count());
}

// to = scale from, and to += scale from. The precisions may differ, and an empty `scale` stands for ones.
void copy_field(Field& to, const Field& from, std::span<const double> scale = {});
void add_field(Field& to, const Field& from, std::span<const double> scale = {});
// y += a x
void axpy(std::span<const std::complex<double>> a, const Field& x, Field& y);

// Both are collective, and wait for the device.
std::vector<double> compute_norm2(const Field& x);
std::vector<std::complex<double>> compute_inner_product(const Field& x, const Field& y);  // sum conj(x) y

// compute_norm2 without any allocation, with a Reduction of one sum that covers `x`.
std::vector<double> compute_norm2(const Field& x, Reduction& sums);

// Fills the first `rhs_count` right-hand sides of a field in double precision with those of the noise from `first_rhs`
// on.
void fill_gaussian_noise(Field& field, std::uint64_t key, int first_rhs, int rhs_count);

}  // namespace invert
