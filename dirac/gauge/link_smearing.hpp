// Stout, APE, HYP and HEX smearing of a gauge field.
#pragma once

#include "dirac/gauge/gauge_field.hpp"
#include "dirac/gauge/link_smearing_parameters.hpp"

namespace invert {

// Sets `out`, another field on the lattice of `in`. If `in` is compressible, so is `out`. The workspace is one field
// for several steps of stout or APE, and six for HYP or HEX. Collective; throws a UsageError if `smearing` is invalid.
void smear_links(GaugeField& out, const GaugeField& in, const LinkSmearing& smearing);

}  // namespace invert
