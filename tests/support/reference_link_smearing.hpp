// Single steps of link smearing on the whole lattice, written with Eigen. They share no code with the kernels.
#pragma once

#include "tests/support/reference.hpp"

namespace reference {

// The V in SU(3) that maximises Re tr(V m^+).
Su3 maximise_trace(const Su3& m);

// These two smear the first `direction_count` directions, and use only those for staples.
Gauge apply_stout_step(const Gauge& u, double rho, int direction_count);
Gauge apply_ape_step(const Gauge& u, double factor, int direction_count);
// `alphas` starts with the outermost level.
Gauge apply_hyp_step(const Gauge& u, const std::array<double, 3>& alphas);
Gauge apply_hex_step(const Gauge& u, const std::array<double, 3>& alphas);

}  // namespace reference
