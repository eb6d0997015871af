#include "solver/krylov/spectrum.hpp"

#include <Eigen/Eigenvalues>

namespace invert {

Spectrum estimate_spectrum(std::span<const CgCoefficients> history) {
  const auto size = static_cast<Eigen::Index>(history.size());
  Eigen::VectorXd diagonal(size);
  Eigen::VectorXd subdiagonal(size - 1);
  diagonal[0] = 1 / history[0].alpha;
  for (Eigen::Index k = 1; k < size; ++k) {
    diagonal[k] = 1 / history[k].alpha + history[k].beta / history[k - 1].alpha;
    subdiagonal[k - 1] = std::sqrt(history[k].beta) / history[k - 1].alpha;
  }
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.computeFromTridiagonal(diagonal, subdiagonal, Eigen::EigenvaluesOnly);
  return {solver.eigenvalues().minCoeff(), solver.eigenvalues().maxCoeff()};
}

}  // namespace invert
