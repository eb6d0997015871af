#include "solver/multigrid/polynomial.hpp"

#include <Eigen/Cholesky>

namespace invert {

// Column k of `images` is S K^k = K^k - K^(k + 1), in the basis of the powers.
Polynomial fit_polynomial(std::span<const double> gram, int size) {
  const Eigen::Map<const Eigen::MatrixXd> products(gram.data(), size + 1, size + 1);
  Eigen::MatrixXd images = Eigen::MatrixXd::Identity(size + 1, size);
  images.diagonal(-1).setConstant(-1);
  const Eigen::MatrixXd weighted = images.transpose() * products;
  const Eigen::VectorXd p = Eigen::MatrixXd(weighted * images).ldlt().solve(weighted.col(0));
  return {p.begin(), p.end()};
}

Polynomial get_residual_polynomial(const Polynomial& p) {
  Polynomial residual{1};
  for (const double coefficient : p) {
    residual.back() -= coefficient;
    residual.push_back(coefficient);
  }
  return residual;
}

}  // namespace invert
