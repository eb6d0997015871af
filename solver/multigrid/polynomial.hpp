// The smoother of a level (levels.hpp): a fixed polynomial p with real coefficients, for which p(K) approximates the
// inverse of S = 1 - K on all but its low modes. It needs no inner product, and each power of K is one fused step of
// Horner's rule. The spectrum of K lies near the unit disc, so that is stable in half precision. Collective throughout.
#pragma once

#include <span>
#include <vector>

#include "solver/krylov/vector_space.hpp"

namespace invert {

// The coefficients of K^0, K^1, ...; at least three.
using Polynomial = std::vector<double>;

// The p with `size` coefficients that minimises |(1 - S p(K)) u_0|, from gram[i][j] = Re <K^i u_0, K^j u_0>.
Polynomial fit_polynomial(std::span<const double> gram, int size);

// 1 - S p(K), which damps all but the low modes.
Polynomial get_residual_polynomial(const Polynomial& p);

// Fits the smoother of `level`, which has one right-hand side, on noise.
template <class Level>
Polynomial fit_smoother(Level level, int size) {
  constexpr int kNoiseIndex = 1000;  // beyond those of the test vectors
  std::vector<typename Level::Vector> powers;
  powers.reserve(size + 1);
  level.fill_noise(powers.emplace_back(level.make_vector()), kNoiseIndex);
  VectorSpace space(powers[0], size + 1, level.is_replicated());
  std::vector<const typename Level::Vector*> pointers{powers.data()};
  for (int k = 0; k < size; ++k) {
    pointers.push_back(&powers.emplace_back(level.make_vector()));
    level.apply_step(powers[k + 1], powers[k], powers[k], {1, 0});
  }
  std::vector<double> gram;
  for (const auto& power : powers) {
    for (const std::complex<double> product : space.compute_inner_products(pointers, power))
      gram.push_back(product.real());
  }
  return fit_polynomial(gram, size);
}

// out = p(K) in, or out += that with a distinct `scratch`. Otherwise `scratch` must be `out`.
template <class Level, class Vector = Level::Vector>
void apply_polynomial(Level& level, const Polynomial& p, Vector& out, const Vector& in, Vector& scratch) {
  level.apply_step(scratch, in, in, {p.back(), p[p.size() - 2]});
  for (auto k = std::ssize(p) - 3; k > 0; --k) level.apply_step(scratch, scratch, in, {1, p[k]});
  &out == &scratch ? level.apply_step(out, out, in, {1, p[0]}) : level.add_step(out, scratch, in, {1, p[0]});
}

}  // namespace invert
