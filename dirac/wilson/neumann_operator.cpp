#include "dirac/wilson/neumann_operator.hpp"

#include <algorithm>

namespace invert {
namespace {

// Higher powers magnify the eigenvalues that the estimate of the spectrum misses.
constexpr double kMaxTermCount = 6;
// On a well-conditioned system, a step of 2 n powers should gain no more than a low precision can hold.
constexpr double kGainPerStep = 0.02;

}  // namespace

// With the spatial weight w, the eigenvalues of the hopping term reach 2 sqrt(1 + 3 w^2) along the imaginary axis.
// Along the real one they reach as far on random links, and 2 (1 + 3 w) on free ones; the plaquette interpolates.
NeumannOperator::NeumannOperator(WilsonMatrix& matrix, LinkFormat format, int rhs_count, std::optional<int> term_count)
    : schur_(matrix, format, rhs_count, SchurForm::kPlain), kappa_(matrix.get_spatial_kappa()) {
  if (!matrix.has_unit_diagonal()) return;
  const double weight = matrix.get_parameters().get_spatial_weight();
  const double imaginary_extent = 2 * std::sqrt(1 + 3 * square(weight)) * kappa_ / weight;
  const double real_extent = std::lerp(imaginary_extent, 2 * (1 + 3 * weight) * kappa_ / weight,
                                       matrix.get_gauge().measure_observables().plaquette);
  const double right_edge = std::min(0.999, square(real_extent));
  centre_ = std::max(1e-6, (right_edge - square(imaginary_extent)) / 2);
  const double radius = std::max(1e-6, (right_edge - centre_) / (1 - centre_));
  term_count_ = term_count.value_or(
      static_cast<int>(std::clamp(std::log(kGainPerStep) / (2 * std::log(radius)), 1.0, kMaxTermCount)));
  if (term_count_ > 1) power_ = std::make_unique<Field>(schur_.get_descriptor());
}

void NeumannOperator::apply_ratio(const Field& in, double sign, VectorUpdate update, Reduction* sums,
                                  const PendingReduction& pending) {
  update.weights = {-sign * centre_ / (1 - centre_), update.axpy_input ? 1.0 : 0.0};
  schur_.apply_schur_correction(
      in.get_view(), {.dslash_weight = -kappa_ * kappa_ / centre_, .diagonal_input = in.get_view(), .update = update},
      sums, pending);
}

void NeumannOperator::apply_fused(const Field& in, const VectorUpdate& update, Reduction* sums,
                                  const PendingReduction& pending, bool is_adjoint) {
  if (!power_) return schur_.apply_fused(in, update, sums, pending, is_adjoint);
  if (is_adjoint || update.axpy_input || update.rhs_weights || update.weights.result != 1)
    return LinearOperator::apply_fused(in, update, sums, pending, is_adjoint);
  const VectorUpdate to_power{.out = power_->get_view(), .active = update.active};
  apply_ratio(in, 1, to_power, nullptr, pending);
  for (int term = 2; term < term_count_; ++term) apply_ratio(*power_, 1, to_power);
  VectorUpdate last = update;
  last.axpy_input = in.get_view();
  apply_ratio(*power_, -1, last, sums);
}

// B^+ = g5 B g5, where B can work in place.
void NeumannOperator::apply_adjoint(Field& out, const Field& in) {
  if (!power_) return schur_.apply_adjoint(out, in);
  run_convert<kSpinColours, Gamma5>(out, in, {}, false);
  apply(out, out);
  run_convert<kSpinColours, Gamma5>(out, out, {}, false);
}

// By Horner's rule.
void NeumannOperator::precondition(Field& out, const Field& in, std::span<const double> scale,
                                   PerRhs<const int> active) {
  std::vector<double> factors(scale.begin(), scale.end());
  for (double& factor : factors) factor /= power_ ? 1 - centre_ : 1;
  run_convert<kSpinColours, Gamma5>(power_ ? *power_ : out, in, factors, false);
  for (int term = 1; term < term_count_; ++term)
    apply_ratio(term == 1 ? *power_ : out, 1,
                {.out = out.get_view(), .axpy_input = power_->get_view(), .active = active});
}

}  // namespace invert
