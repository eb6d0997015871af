// Estimates the extreme eigenvalues from the coefficients of CG. Read by nvcc: C++20 only.
#pragma once

#include <span>

#include "solver/report.hpp"

namespace invert {

struct CgCoefficients {
  double alpha;
  double beta;
};

// CG is equivalent to the Lanczos process. The extreme eigenvalues of its tridiagonal matrix approach those of the
// operator from inside. Entry k holds alpha_k and the beta that made p_k; a beta of zero is a restart.
Spectrum estimate_spectrum(std::span<const CgCoefficients> history);

}  // namespace invert
