// sum_x exp(-i p (x - origin)) density(x), over this rank's sites of one time slice.
#pragma once

#include "lattice/lattice.hpp"
#include "lattice/reduction.hpp"
#include "measure/results.hpp"

namespace invert {

// The factors of exp(-i p (x - origin)): for each momentum, those of all local x, then y, then z.
std::vector<Complex<double>> make_phase_table(const Geometry& geometry, const Coord& origin,
                                              const std::vector<Momentum>& momenta);

class MomentumProjection {
 public:
  MomentumProjection(const Lattice& lattice, const Coord& origin, const std::vector<Momentum>& momenta,
                     int channel_count);

  // One complex number for each site of a slice. Its right-hand sides are the channels.
  FieldView get_densities() const { return {densities_.get(), channel_bytes_}; }
  // Indexed [momentum][channel]. Waits for the device.
  std::vector<std::complex<double>> project();

 private:
  Coord extent_;
  int channel_count_;
  std::size_t channel_bytes_;
  Buffer densities_;
  Buffer phases_;
  Reduction sums_;
};

}  // namespace invert
