// Site-local operations on spinor fields with any number of right-hand sides. A field is a TimeSlicePropagator that
// holds all local time slices. The fields of one call share their lattice. Only compute_inner_products() is collective.
#pragma once

#include "measure/results.hpp"
#include "measure/spin_matrix.hpp"
#include "measure/time_slice_propagator.hpp"

namespace invert {

// A zero field.
TimeSlicePropagator make_slice_field(const Lattice& lattice, int rhs_count);

// All slices of a field, one after the other, as right-hand side t * rhs_count + rhs of slice 0.
int count_slice_rhs(const TimeSlicePropagator& field);
// One right-hand side of a field, as a view that is indexed by the local time.
inline FieldView get_rhs_slices(const TimeSlicePropagator& field, int rhs) {
  return {field[0][rhs].data, field.get_slice_bytes()};
}

// `values` is indexed [rhs][t][z][y][x][spin][colour], in host or device memory. Both wait for the device.
void upload_slices(const TimeSlicePropagator& field, const std::complex<double>* values);
void download_slices(const TimeSlicePropagator& field, std::complex<double>* values);

// Copies `count` consecutive right-hand sides.
void copy_rhs(const TimeSlicePropagator& to, int to_first, const TimeSlicePropagator& from, int from_first, int count);
// y += a[rhs] x
void add_scaled_field(const TimeSlicePropagator& y, std::span<const std::complex<double>> a,
                      const TimeSlicePropagator& x);
// sum conj(x) y, for each right-hand side.
std::vector<std::complex<double>> compute_inner_products(const TimeSlicePropagator& x, const TimeSlicePropagator& y);

// out = left in right, for `rhs_count` right-hand sides of distinct slices. `right` acts on the source spin, so unless
// it is the identity, `rhs_count` is a multiple of 12.
void multiply_spin_matrices(const Lattice& lattice, const FieldView& out, const SpinMatrix& left, const FieldView& in,
                            const SpinMatrix& right, int rhs_count);
// out = exp(i p (x - origin)) in, for `rhs_count` right-hand sides of slices that may be the same.
void multiply_plane_wave(const Lattice& lattice, const FieldView& out, const FieldView& in, const Momentum& p,
                         const Coord& origin, int rhs_count);

}  // namespace invert
