#include "measure/momentum_projection.hpp"

#include <numbers>

#include "measure/contraction_kernels.hpp"

namespace invert {

std::vector<Complex<double>> make_phase_table(const Geometry& geometry, const Coord& origin,
                                              const std::vector<Momentum>& momenta) {
  std::vector<Complex<double>> phases;
  for (const Momentum& p : momenta) {
    for (int mu = 0; mu < kTime; ++mu) {
      const int extent = geometry.get_global_extent()[mu];
      for (int x = 0; x < geometry.get_local_extent()[mu]; ++x) {
        const int steps = p[mu] % extent * (geometry.get_origin()[mu] + x - origin[mu]) % extent;
        const std::complex<double> phase = std::polar(1.0, -2 * std::numbers::pi * steps / extent);
        phases.push_back({phase.real(), phase.imag()});
      }
    }
  }
  return phases;
}

MomentumProjection::MomentumProjection(const Lattice& lattice, const Coord& origin,
                                       const std::vector<Momentum>& momenta, int channel_count)
    : extent_(lattice.get_geometry().get_local_extent()),
      channel_count_(channel_count),
      channel_bytes_(pad_site_count(lattice.get_geometry().get_slice_volume()) * sizeof(Complex<double>)),
      densities_(lattice.get_context().allocate(channel_bytes_ * channel_count)),
      phases_(lattice.get_context().upload<Complex<double>>(make_phase_table(lattice.get_geometry(), origin, momenta))),
      sums_(lattice.get_context(), extent_[0] * extent_[1], static_cast<int>(momenta.size()) * channel_count, 2) {}

std::vector<std::complex<double>> MomentumProjection::project() {
  sums_.add(ProjectMomenta{extent_, channel_count_, get_data_as<Complex<double>>(phases_), get_densities()},
            extent_[0] * extent_[1]);
  const std::vector<double> reals = sums_.read_local_totals();
  std::vector<std::complex<double>> values(reals.size() / 2);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = {reals[2 * i], reals[2 * i + 1]};
  return values;
}

}  // namespace invert
