#include "api/spinor_field.hpp"

#include <fmt/format.h>

#include "api/implementation.hpp"
#include "measure/field_algebra.hpp"

namespace invert::api {
namespace {

void check_array_size(const SpinorField& field, std::size_t size) {
  const auto expected = static_cast<std::size_t>(compute_volume(field.get_lattice().get_decomposition().local)) *
                        kSpinColours * field.get_rhs_count();
  if (size != expected) throw UsageError(fmt::format("`values` has {} elements, but must have {}", size, expected));
}

SpinorField multiply_both_sides(const SpinMatrix& left, const SpinorField& field, const SpinMatrix& right) {
  SpinorField product(field.get_lattice(), field.get_rhs_count());
  const TimeSlicePropagator& in = Access::get(field).slices;
  multiply_spin_matrices(in.get_lattice(), Access::get(product).slices[0], left, in[0], right, count_slice_rhs(in));
  return product;
}

}  // namespace

SpinorField::SpinorField(const Lattice& lattice, int rhs_count) {
  // A launch numbers the right-hand sides of all local time slices, and three sums for each, with an int.
  constexpr int kMaxFieldRhsCount = 1 << 17;
  if (rhs_count < 1 || rhs_count > kMaxFieldRhsCount)
    throw UsageError(fmt::format("`rhs_count` is {}, but must be from 1 to {}", rhs_count, kMaxFieldRhsCount));
  implementation_ =
      std::make_shared<Implementation>(lattice, make_slice_field(Access::get(lattice).lattice, rhs_count));
}

const Lattice& SpinorField::get_lattice() const { return implementation_->owner; }
int SpinorField::get_rhs_count() const { return implementation_->slices.get_rhs_count(); }

void SpinorField::upload(std::span<const std::complex<double>> values) {
  check_array_size(*this, values.size());
  upload_slices(implementation_->slices, values.data());
}

void SpinorField::download(std::span<std::complex<double>> values) const {
  check_array_size(*this, values.size());
  download_slices(implementation_->slices, values.data());
}

void SpinorField::add(std::span<const std::complex<double>> factors, const SpinorField& x) {
  if (std::ssize(factors) != get_rhs_count())
    throw UsageError(fmt::format("`factors` has {} elements, but must have {}", factors.size(), get_rhs_count()));
  add_scaled_field(implementation_->slices, factors, get_slices(x, get_lattice(), get_rhs_count(), "x"));
}

void SpinorField::copy_rhs(int first, const SpinorField& from, int from_first, int count) {
  if (from.implementation_ == implementation_) throw UsageError("`from` must be another field");
  if (std::min({first, from_first, count}) < 0 || count > get_rhs_count() - first ||
      count > from.get_rhs_count() - from_first) {
    throw UsageError(fmt::format("cannot copy {} right-hand sides from number {} of {} to number {} of {}", count,
                                 from_first, from.get_rhs_count(), first, get_rhs_count()));
  }
  invert::copy_rhs(implementation_->slices, first, get_slices(from, get_lattice(), "from"), from_first, count);
}

std::vector<std::complex<double>> compute_inner_products(const SpinorField& x, const SpinorField& y) {
  return invert::compute_inner_products(Access::get(x).slices, get_slices(y, x.get_lattice(), x.get_rhs_count(), "y"));
}

SpinorField operator*(const SpinMatrix& matrix, const SpinorField& field) {
  return multiply_both_sides(matrix, field, make_gamma(0));
}

SpinorField operator*(const SpinorField& propagator, const SpinMatrix& matrix) {
  get_slices(propagator, propagator.get_lattice(), kPropagatorRhsCount, "propagator");
  return multiply_both_sides(make_gamma(0), propagator, matrix);
}

SpinorField multiply_plane_wave(const SpinorField& field, const Momentum& p, const Coord& origin) {
  check_source({.position = origin}, field.get_lattice().get_decomposition().global);
  SpinorField product(field.get_lattice(), field.get_rhs_count());
  const TimeSlicePropagator& in = Access::get(field).slices;
  invert::multiply_plane_wave(in.get_lattice(), Access::get(product).slices[0], in[0], p, origin, count_slice_rhs(in));
  return product;
}

}  // namespace invert::api
