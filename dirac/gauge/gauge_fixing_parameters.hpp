// The parameters and the report of gauge fixing. docs/conventions.md defines them.
#pragma once

#include <functional>

namespace invert {

struct GaugeFixing {
  enum Kind { kCoulomb, kLandau };

  Kind kind = kCoulomb;
  double tolerance = 1e-14;  // on GaugeFixingReport::divergence
  int max_sweeps = 100000;
};

constexpr const char* to_string(GaugeFixing::Kind kind) { return kind == GaugeFixing::kCoulomb ? "coulomb" : "landau"; }

struct GaugeFixingReport {
  int sweep_count = 0;
  // The mean of tr[(div A)^2] / 3: over the lattice in Landau gauge, and over the worst time slice in Coulomb gauge.
  double divergence = 0;
  double link_trace = 0;  // the mean of Re tr / 3 that is maximised: of all links, or of the spatial ones
};

// Called every few sweeps with the `fraction` of the work that is done. Returns false to cancel, which it must do on
// all ranks at once.
using GaugeFixingCallback = std::function<bool(double fraction)>;

}  // namespace invert
