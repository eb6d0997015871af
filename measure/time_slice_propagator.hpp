// Propagators stored as time slices (slice_kernels.hpp), the form in which they are smeared, contracted and written.
#pragma once

#include <complex>

#include "lattice/lattice.hpp"
#include "measure/source.hpp"

namespace invert {

class TimeSlicePropagator {
 public:
  // The slices start as zero. Kernels can address MemorySpace::kPinned too, but should pass over it only once.
  TimeSlicePropagator(const Lattice& lattice, int slice_count, MemorySpace space = MemorySpace::kDevice,
                      int rhs_count = kPropagatorRhsCount);

  const Lattice& get_lattice() const { return lattice_; }
  int get_rhs_count() const { return rhs_count_; }
  MemorySpace get_space() const { return space_; }
  std::size_t get_slice_bytes() const { return rhs_bytes_ * rhs_count_; }
  FieldView operator[](int slice) const { return {storage_.get() + slice * get_slice_bytes(), rhs_bytes_}; }

  // For twelve right-hand sides. Indexed [site][sink spin][source spin][sink colour][source colour].
  std::vector<std::complex<double>> read_slice(int slice) const;
  void write_slice(int slice, std::span<const std::complex<double>> values) const;

 private:
  const Lattice& lattice_;
  MemorySpace space_;
  int rhs_count_;
  std::size_t rhs_bytes_;
  Buffer storage_;
};

}  // namespace invert
