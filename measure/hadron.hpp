// The parameters of correlators with arbitrary spin structures. docs/python.md defines the correlators.
#pragma once

#include "measure/results.hpp"
#include "measure/spin_matrix.hpp"

namespace invert {

// A correlator is sum_x exp(-i p (x - origin)) density(x), indexed [spin structure][momentum][t], with t counted from
// `origin`.
struct CorrelatorProjection {
  Coord origin{};
  std::vector<Momentum> momenta{Momentum{}};
};

// The time slice and the momentum of the sink of a sequential source. Its phase and its sign refer to `origin`.
struct SequentialSink {
  int time = 0;  // global
  Momentum momentum{};
  Coord origin{};
};

// With G = sink_diquark, H = source_diquark and P = projector, the density of three propagators is
//
//   eps_abc eps_a'b'c' G_ij conj(H_i'j') P_k'k S2^bb'_jj'
//       (direct_weight S1^aa'_ii' S3^cc'_kk' - exchange_weight S1^ac'_ik' S3^ca'_ki')
//
// The defaults give the program's nucleon of positive parity, for S1 = S3 = u and S2 = d.
struct Baryon {
  SpinMatrix sink_diquark = make_gamma(0b1010) * make_gamma(0b1111);  // C g5
  SpinMatrix source_diquark = sink_diquark;
  SpinMatrix projector = 0.5 * (make_gamma(0) + make_gamma(0b1000));
  double direct_weight = 1;
  double exchange_weight = 1;
  bool removes_boundary_sign = true;  // negates the times before the origin, as antiperiodic quarks need
};

}  // namespace invert
