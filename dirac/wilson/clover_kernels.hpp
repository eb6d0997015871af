// The diagonal A of the Wilson matrix (wilson_matrix.hpp), and its inverse:
//
//   A = H + i twist g5,        H = 1 - sum_{mu<nu} c_munu / 8 g_mu g_nu (Q_munu - Q_munu^+) + a boundary term
//
// Q is the sum of the four leaves. A clover field holds a Hermitian block for each chirality, as its two "right-hand
// sides". With a twist, A^-1 is not Hermitian, and takes two fields of that size. Read by nvcc: C++20 only.
#pragma once

#include "dirac/gauge/gauge_kernels.hpp"

namespace invert {

// Three rows of a general block.
constexpr int kHalfBlockRows = kChiralSize / 2;
static_assert(kHalfBlockRows * kChiralSize == kCloverBlockSize);

// The site-diagonal matrix clover + i twist g5. An absent `clover` stands for 1, or with a twist for `scalar`.
//
// The inverse of a twisted clover term has the upper three rows of its blocks in `clover`, and the others in
// `lower_rows`. Its `twist` is 1, or -1 for the adjoint.
struct DiagonalTerm {
  FieldView clover;
  FieldView lower_rows;
  double scalar = 1;
  double twist = 0;

  INVERT_INLINE bool is_identity() const { return !clover && twist == 0; }
  DiagonalTerm get_adjoint() const { return {clover, lower_rows, scalar, -twist}; }
};

// Stores H. The sum counts the blocks of A that have no inverse.
struct ComputeClover {
  GaugeView gauge;
  int parity;
  double spatial_coefficient;   // c_ij
  double temporal_coefficient;  // c_it
  double twist;
  bool is_open;          // H is then 1 on the first and the last time slice,
  double boundary_term;  // and has this added on the slices next to those
  FieldView clover;
  FieldView inverse_clover;      // optional
  FieldView inverse_lower_rows;  // with that and a twist

  template <class F, class Sites>
  INVERT_INLINE std::array<double, 1> operator()(F /*formats*/, const Sites& site, int /*rhs*/) const {
    const Coord x = gauge.geometry.get_site(parity, site.index).x;
    const int distance = is_open ? count_slices_to_time_boundary(gauge.geometry, x) : -1;
    const ChiralMatrix diagonal = (distance == 1 ? 1 + boundary_term : 1) * ChiralMatrix::identity();
    std::array<ChiralMatrix, 2> blocks{diagonal, diagonal};
    for (int nu = 1; nu < kDims && distance != 0; ++nu) {
      for (int mu = 0; mu < nu; ++mu) add_plane(blocks, mu, nu, sum_leaves(x, mu, nu));
    }
    double singular_count = 0;
    for (int chirality = 0; chirality < 2; ++chirality) {
      store<F::kPrecision>(site, clover[chirality], pack_hermitian(blocks[chirality]));
      if (!inverse_clover) continue;
      for (int i = 0; i < kChiralSize; ++i) blocks[chirality](i, i).im = chirality == 0 ? twist : -twist;
      const ChiralMatrix inverted = inverse(blocks[chirality]);
      if (!(norm2(inverted) < 1e28)) singular_count += 1;
      if (twist == 0) {
        store<F::kPrecision>(site, inverse_clover[chirality], pack_hermitian(inverted));
      } else {
        store<F::kPrecision>(site, inverse_clover[chirality], select_rows(inverted, 0));
        store<F::kPrecision>(site, inverse_lower_rows[chirality], select_rows(inverted, kHalfBlockRows));
      }
    }
    return {singular_count};
  }

 private:
  static INVERT_INLINE Tensor<double, kHalfBlockRows, kChiralSize> select_rows(const ChiralMatrix& block, int first) {
    Tensor<double, kHalfBlockRows, kChiralSize> rows;
    for (int i = 0; i < kCloverBlockSize; ++i) rows[i] = block[first * kChiralSize + i];
    return rows;
  }

  INVERT_INLINE Link sum_leaves(const Coord& x, int mu, int nu) const {
    Link sum = Link::zero();
    int first = get_forward_face(mu);
    int second = get_forward_face(nu);
    for (int leaf = 0; leaf < 4; ++leaf) {
      sum = sum + gauge.compute_plaquette(x, first, second);
      const int opposite = get_opposite_face(first);
      first = second;
      second = opposite;
    }
    return sum;
  }

  INVERT_INLINE void add_plane(std::array<ChiralMatrix, 2>& blocks, int mu, int nu, const Link& q) const {
    const Link term = ((nu == kTime ? temporal_coefficient : spatial_coefficient) / 8) * (dagger(q) + -1.0 * q);
    for (int spin = 0; spin < kSpins; ++spin) {
      const GammaEntry left = get_gamma_entry(mu, spin);
      const GammaEntry right = get_gamma_entry(nu, left.column);
      for (int i = 0; i < Link::kSize; ++i) {
        Complex<double>& entry =
            blocks[spin / 2](spin % 2 * kColours + i / kColours, right.column % 2 * kColours + i % kColours);
        entry = add_rotated(entry, left.power + right.power, term[i]);
      }
    }
  }
};

// to = from - shift, from double precision to `precision`.
struct ConvertClover {
  static constexpr bool kSimd = true;

  Precision precision;
  FieldView to;
  FieldView from;
  double shift;

  template <class Visit>
  void dispatch_formats(Visit&& visit) const {
    select_precision(precision, [&](auto p) { visit(Formats<decltype(p)::value, Precision::kDouble>{}); });
  }

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& sites, int chirality) const {
    using R = Number<F::kOther, Sites>;
    auto block = load<F::kOther, kCloverBlockSize>(sites, from[chirality]);
    INVERT_UNROLL
    for (int i = 0; i < kChiralSize / 2; ++i) block[i] = block[i] - Complex<R>{R(shift), R(shift)};
    store<F::kPrecision>(sites, to[chirality], cast_values<RealOf<F::kPrecision>>(block));
  }
};

// Half precision in the 16 vector registers of a CPU without AVX-512. The dslash then works in smaller steps.
template <Precision P, class Sites>
// NOLINTNEXTLINE(modernize-avoid-c-style-cast): the cast is implicit in the substitution of P
constexpr bool kIsShortOfRegisters = IsPacked<Operand<P, Sites>> && sizeof(Number<P, Sites>) < 64;

template <Precision P, class Sites, class R>
INVERT_INLINE Spinor<R> multiply_clover(const Sites& sites, const FieldView& clover, const Spinor<R>& psi) {
  Spinor<R> result;
  auto upper = load_scaled<P, kChiralSize, 3>(sites, clover[0]);
  multiply_chirality<0, kIsShortOfRegisters<P, Sites>>(result, upper.factor, upper.tensor, psi);
  auto lower = load_scaled<P, kChiralSize, 3>(sites, clover[1]);
  multiply_chirality<1, kIsShortOfRegisters<P, Sites>>(result, lower.factor, lower.tensor, psi);
  return result;
}

// sum + i twist g5 psi
template <class R>
INVERT_INLINE Spinor<R> add_twist(Spinor<R> sum, double twist, const Spinor<R>& psi) {
  R factor = make_real<R>(twist);
  INVERT_UNROLL
  for (int i = 0; i < kSpinColours; ++i) sum[i] = add_rotated(sum[i], i < kChiralSize ? 1 : 3, factor * psi[i]);
  return sum;
}

// For a `term` with a twist and without `lower_rows`.
template <Precision P, class Sites, class R>
INVERT_INLINE Spinor<R> multiply_twisted(const Sites& sites, const DiagonalTerm& term, const Spinor<R>& psi) {
  if (!term.clover) return add_twist(make_real<R>(term.scalar) * psi, term.twist, psi);
  return add_twist(multiply_clover<P>(sites, term.clover, psi), term.twist, psi);
}

// For a `term` with `lower_rows`.
template <Precision P, bool IsAdjoint, class Sites, class R>
INVERT_INLINE Spinor<R> multiply_general_blocks(const Sites& sites, const DiagonalTerm& term, const Spinor<R>& psi) {
  Spinor<R> result = Spinor<R>::negative_zero();
  INVERT_UNROLL
  for (int part = 0; part < kSpins; ++part) {
    const int first_column = part / 2 * kChiralSize;
    auto rows =
        load_scaled<P, kHalfBlockRows, kChiralSize>(sites, (part % 2 == 0 ? term.clover : term.lower_rows)[part / 2]);
    INVERT_UNROLL
    for (int row = 0; row < kHalfBlockRows; ++row) {
      const int index = part * kHalfBlockRows + row;
      if constexpr (IsAdjoint) {
        auto input = rows.factor * psi[index];
        INVERT_UNROLL
        for (int col = 0; col < kChiralSize; ++col)
          result[first_column + col] = add_product(result[first_column + col], conj(rows.tensor(row, col)), input);
      } else {
        Complex<R> sum = result[index];
        INVERT_UNROLL
        for (int col = 0; col < kChiralSize; ++col)
          sum = add_product(sum, rows.tensor(row, col), psi[first_column + col]);
        result[index] = rows.factor * sum;
      }
    }
  }
  return result;
}

// Calls consume(term psi) for an inverse with a twist. A result that left these branches would be copied through
// memory.
template <Precision P, class Sites, class R, class Consume>
INVERT_INLINE void apply_twisted_inverse(const Sites& sites, const DiagonalTerm& term, const Spinor<R>& psi,
                                         Consume consume) {
  if (!term.clover) return consume(add_twist(make_real<R>(term.scalar) * psi, term.twist, psi));
  if (term.twist > 0) return consume(multiply_general_blocks<P, false>(sites, term, psi));
  consume(multiply_general_blocks<P, true>(sites, term, psi));
}

// out = term in, in double precision, for an inverse other than the identity.
struct MultiplyInverseDiagonal {
  static constexpr bool kSimd = true;

  FieldView out;
  DiagonalTerm term;
  FieldView in;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& sites, int rhs) const {
    constexpr Precision kP = F::kPrecision;
    auto psi = load_spinor<kP>(sites, in[rhs]);
    const auto store_result = [&](const auto& result) INVERT_INLINE_LAMBDA { store<kP>(sites, out[rhs], result); };
    if (term.twist != 0) return apply_twisted_inverse<kP>(sites, term, psi, store_result);
    store_result(multiply_clover<kP>(sites, term.clover, psi));
  }
};

// out = weight in, on the sites of one parity in local time slice `t`.
struct CopyTimeSlice {
  Geometry geometry;
  int t;
  Precision precision;
  FieldView out;
  FieldView in;
  double weight;

  template <class Visit>
  void dispatch_formats(Visit&& visit) const {
    dispatch_precision(precision, visit);
  }

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& item, int rhs) const {
    constexpr Precision kP = F::kPrecision;
    const Sites site{geometry.get_index_in_slice(t, item.index)};
    store<kP>(site, out[rhs], make_real<RealOf<kP>>(weight) * load_spinor<kP>(site, in[rhs]));
  }
};

}  // namespace invert
