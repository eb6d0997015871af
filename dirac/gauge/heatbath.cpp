#include "dirac/gauge/heatbath.hpp"

#include "dirac/gauge/heatbath_kernel.hpp"

namespace invert {

void run_heatbath_sweep(GaugeField& gauge, double beta, std::uint64_t seed, int sweep) {
  for (const bool overrelax : {false, true}) {
    for (int mu = 0; mu < kDims; ++mu) {
      // The staples of a link hold no other link of its direction and parity.
      for (const int parity : {kEven, kOdd}) {
        gauge.get_context().run(UpdateLinks{gauge.get_view(), mu, parity, overrelax, beta, seed, sweep},
                                gauge.get_lattice().get_geometry().get_half_volume());
        gauge.exchange_halos(mu);
      }
    }
  }
}

}  // namespace invert
