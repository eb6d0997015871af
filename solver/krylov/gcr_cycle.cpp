#include "solver/krylov/gcr_cycle.hpp"

#include <Eigen/Cholesky>

namespace invert {

template <class Vector>
GcrCycle<Vector>::GcrCycle(const std::function<Vector()>& make_vector, int length, bool is_replicated)
    : residual_(make_vector()),
      space_(residual_, length + 1, is_replicated),
      gram_(std::size_t{1} * space_.get_rhs_count() * length * length),
      coefficients_(std::size_t{1} * space_.get_rhs_count() * length) {
  if (length < 1) throw std::invalid_argument("restart_length must be at least 1");
  for (int index = 0; index < length; ++index) {
    z_.push_back(make_vector());
    w_.push_back(make_vector());
  }
}

template <class Vector>
std::vector<const Vector*> GcrCycle<Vector>::list_first(const std::vector<Vector>& vectors) const {
  std::vector<const Vector*> pointers;
  for (const Vector& vector : std::span(vectors).first(step_count_)) pointers.push_back(&vector);
  return pointers;
}

// r is orthogonal to the earlier w_i, so the right-hand side of the normal equations has a single entry.
template <class Vector>
std::vector<double> GcrCycle<Vector>::run_step(const Step& step, const std::vector<bool>& active) {
  const int last = step_count_++;
  const auto length = std::ssize(z_);
  step(z_.at(last), w_[last], residual_);
  const std::vector<const Vector*> w = list_first(w_);
  std::vector<const Vector*> w_and_r = w;
  w_and_r.push_back(&residual_);
  const auto products = space_.compute_inner_products(w_and_r, w_[last]);

  typename VectorSpace<Vector>::Coefficients update(active.size() * step_count_);
  for (std::size_t rhs = 0; rhs < active.size(); ++rhs) {
    if (!active[rhs]) continue;
    const Eigen::Map<const Eigen::VectorXcd> column(&products[rhs * w_and_r.size()], step_count_ + 1);
    Eigen::Map<Eigen::MatrixXcd> gram(&gram_[rhs * length * length], length, length);
    gram.col(last).head(step_count_) = column.head(step_count_);
    const Eigen::VectorXcd change =
        Eigen::LDLT<Eigen::MatrixXcd, Eigen::Upper>(gram.topLeftCorner(step_count_, step_count_))
            .solve(std::conj(column[step_count_]) * Eigen::VectorXcd::Unit(step_count_, last));
    for (int i = 0; i < step_count_; ++i) {
      update[rhs * step_count_ + i] = -change[i];
      coefficients_[rhs * length + i] += change[i];
    }
  }
  return space_.update_and_compute_norm2(residual_, w, update);
}

template <class Vector>
void GcrCycle<Vector>::finish(Vector& x, bool accumulates, std::span<const double> scale) {
  typename VectorSpace<Vector>::Coefficients scaled;
  for (std::size_t rhs = 0; rhs < scale.size(); ++rhs) {
    for (int i = 0; i < step_count_; ++i) scaled.push_back(scale[rhs] * coefficients_[rhs * z_.size() + i]);
  }
  if (step_count_ > 0) {
    space_.combine(x, accumulates, list_first(z_), scaled);
  } else if (!accumulates) {
    x.clear();
  }
  std::ranges::fill(coefficients_, 0);
  step_count_ = 0;
}

template class GcrCycle<Field>;
template class GcrCycle<BlockMatrices>;

}  // namespace invert
