// Spinor fields in the memory of the device, and their algebra. api/context.hpp states the rules for collective calls
// and errors. Everything here is local, including destruction while the Lattice has another owner, except for
// compute_inner_products(). The fields of one call must share their Lattice.
#pragma once

#include "api/context.hpp"
#include "measure/results.hpp"
#include "measure/spin_matrix.hpp"

namespace invert::api {

// Any number of right-hand sides in double precision, initially zero. A propagator has twelve, numbered 3 spin + colour
// of its source. Copies share the data.
class SpinorField {
 public:
  SpinorField(const Lattice& lattice, int rhs_count);

  const Lattice& get_lattice() const;
  int get_rhs_count() const;

  // `values` is this rank's block, indexed [rhs][t][z][y][x][spin][colour]. On a GPU it may be in device memory; work
  // on it in other streams must have completed, or precede Context::get_cuda_stream(). Both wait for the device.
  void upload(std::span<const std::complex<double>> values);
  void download(std::span<std::complex<double>> values) const;

  // this += factors[rhs] x, with one factor for each right-hand side.
  void add(std::span<const std::complex<double>> factors, const SpinorField& x);
  // Copies `count` right-hand sides of another field, from `from_first` on, to those from `first` on.
  void copy_rhs(int first, const SpinorField& from, int from_first, int count);

 private:
  friend struct Access;
  struct Implementation;
  std::shared_ptr<Implementation> implementation_;
};

// sum conj(x) y over all sites, for each right-hand side.
std::vector<std::complex<double>> compute_inner_products(const SpinorField& x, const SpinorField& y);

// `matrix` acts on the spin of each site.
SpinorField operator*(const SpinMatrix& matrix, const SpinorField& field);
// `matrix` acts on the source spin of a propagator.
SpinorField operator*(const SpinorField& propagator, const SpinMatrix& matrix);
// exp(i p (x - origin)) field
SpinorField multiply_plane_wave(const SpinorField& field, const Momentum& p, const Coord& origin = {});

}  // namespace invert::api
