// The observables that are measured on every gauge field.
#pragma once

namespace invert {

struct GaugeObservables {
  double plaquette;      // mean Re tr / 3
  double link_trace;     // mean Re tr / 3
  bool is_compressible;  // two rows reconstruct every link to rounding
  bool is_open = false;  // the time links of the last slice are zero
};

}  // namespace invert
