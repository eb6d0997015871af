// Plain contractions of whole propagators, from the definitions. They share no code with the kernels.
#pragma once

#include "tests/support/reference.hpp"

namespace reference {

using Propagator = std::vector<Fermion>;  // right-hand side 3 spin + colour
using Density = Eigen::VectorXcd;         // of each site

// The product of the g_mu whose bit is set in n.
Spin gamma_structure(int n);

// tr[sink S_1 source^+ g5 S_2^+ g5]
Density meson(const Propagator& first, const Propagator& second, const Spin& sink, const Spin& source);
// Of eps_abc (u_a^T C g5 d_b) u_c, traced with (1 + parity g_t) / 2.
Density nucleon(const Propagator& up, const Propagator& down, int parity);

// At each t from the source. Slices beyond the time boundary are multiplied by `boundary_sign`.
Eigen::VectorXcd project(const Lattice& lattice, const Density& density, const Point& source,
                         const std::array<int, 3>& momentum, double boundary_sign);

}  // namespace reference
