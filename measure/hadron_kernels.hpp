// Kernels of the correlators with arbitrary spin structures (hadron.hpp), on slices. Read by nvcc: C++20 only.
#pragma once

#include "measure/contraction_kernels.hpp"

namespace invert {

// Channel 4 alpha + beta is the sum of conj(left_alpha) right_beta over colours and right-hand sides. The right-hand
// side of the launch is alpha.
struct ContractBilinear {
  static constexpr bool kSimd = true;

  FieldView left;
  FieldView right;
  int rhs_count;
  FieldView densities;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& sites, int alpha) const {
    using R = Number<F::kPrecision, Sites>;
    auto sums = Tensor<R, kSpins, 1>::zero();
    for (int rhs = 0; rhs < rhs_count; ++rhs) {
      auto conjugated = load_spin(sites, left, rhs, alpha);
      INVERT_UNROLL
      for (int beta = 0; beta < kSpins; ++beta)
        sums[beta] = sums[beta] + inner(conjugated, load_spin(sites, right, rhs, beta));
    }
    INVERT_UNROLL
    for (int beta = 0; beta < kSpins; ++beta)
      store<F::kPrecision>(sites, densities[kSpins * alpha + beta], Density<R>{sums[beta]});
  }
};

// With A = S1, B = G S2 H^+ and C = P S3, and with T the product of three colour matrices and two epsilon tensors,
// which is symmetric, the density of a baryon is
//
//   sum_ijk  direct_weight T(A_ij, B_ij, C_kk) + exchange_weight T(A_ik, B_ij, C_kj)
//
// `out` becomes the complex conjugate of its derivative by A, B or C. The right-hand side of the launch is 4 source
// spin + sink spin of `out`.
struct DifferentiateBaryon {
  static constexpr bool kSimd = true;

  std::array<FieldView, 3> factors;
  int varied;  // the index of the factor
  std::array<double, 2> weights;
  FieldView out;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& sites, int spins) const {
    using R = Number<F::kPrecision, Sites>;
    const FieldView first = factors[varied == 0 ? 1 : 0];
    const FieldView second = factors[varied == 2 ? 1 : 2];
    auto sum = ColourMatrix<R>::zero();
    for (int term = 0; term < 2; ++term) {
      for (int ijk = 0; ijk < kSpins * kSpins * kSpins; ++ijk) {
        if (weights[term] == 0 || get_spins(varied, term, ijk) != spins) continue;
        const int first_spins = get_spins(varied == 0 ? 1 : 0, term, ijk);
        const int second_spins = get_spins(varied == 2 ? 1 : 2, term, ijk);
        add_epsilon_product(
            sum, 0, R(weights[term]) * load_colour_block(sites, first, first_spins % kSpins, first_spins / kSpins),
            load_colour_block(sites, second, second_spins % kSpins, second_spins / kSpins));
      }
    }
    INVERT_UNROLL
    for (int b = 0; b < kColours; ++b) {
      auto vector = Tensor<R, 1, kColours>{conj(sum(0, b)), conj(sum(1, b)), conj(sum(2, b))};
      store<F::kPrecision>(sites, {out[spins / kSpins * kColours + b].data, spins % kSpins, kSpins}, vector);
    }
  }

 private:
  // 4 source spin + sink spin of a factor, in the direct (0) or the exchange (1) term.
  static INVERT_INLINE int get_spins(int factor, int term, int ijk) {
    const int i = ijk % kSpins;
    const int j = ijk / kSpins % kSpins;
    const int k = ijk / (kSpins * kSpins);
    if (factor == 2) return kSpins * (term == 0 ? k : j) + k;
    return kSpins * (factor == 0 && term == 1 ? k : j) + i;
  }
};

}  // namespace invert
