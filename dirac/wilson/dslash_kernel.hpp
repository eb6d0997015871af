// The Wilson dslash.
//
//   (D psi)(x) = sum over the eight faces of  f_face(x) U_face(x) P_face psi(x + face),        f the HopFactors
//
// Each site stores all eight of its links, so nothing but projected spinors crosses between ranks. D^+ = g5 D g5 needs
// no kernel of its own. Per site: 1320 flops; 8 links and 1 spinor read (the other 7 from cache) and 1 written.
// Read by nvcc: C++20 only.
#pragma once

#include "dirac/wilson/clover_kernels.hpp"
#include "dirac/wilson/hop_factors.hpp"
#include "dirac/wilson/loop_order.hpp"
#include "dirac/wilson/pack_kernel.hpp"
#include "lattice/blas_kernels.hpp"

namespace invert {

// The operations that are fused with D psi before its store.
//
//   without diagonal_input:   update.out = diagonal D psi, where `diagonal` is 1 or an inverse
//   with it:                  `update` takes [g5] (dslash_weight D psi + diagonal diagonal_input) as the result
//
// The last sum of `update` is <axpy_input, out> if there is an axpy_input, and <diagonal_input, out> otherwise.
struct DslashEpilogue {
  double dslash_weight = 1;
  FieldView diagonal_input;
  DiagonalTerm diagonal;
  bool multiplies_gamma5 = false;
  VectorUpdate update;

  bool reads_out() const {
    return update.dot_input || update.out.data == diagonal_input.data || update.out.data == update.axpy_input.data;
  }
};

struct WilsonDslashKernel {
  static constexpr bool kSimd = true;
  static constexpr bool kRunsControlTask = true;
  static constexpr bool kHasHaloVariant = true;
  static constexpr bool kCanFuse = true;
  static constexpr bool kUsesIntegerProducts = true;
  // NOLINTBEGIN(modernize-avoid-c-style-cast): the cast is implicit in the substitution of P
  template <Precision P, class Sites>
  static constexpr bool kIsDirectionMajor =
      Sites::kIsGpu || (IsPacked<Operand<P, Sites>> && !kIsShortOfRegisters<P, Sites>);
  // NOLINTEND(modernize-avoid-c-style-cast)
  // A link variant is the number of reals, or this for two rows of a link with a phase. A branch on it would cost the
  // other variants registers.
  static constexpr int kPhasedTwoRowLink = kTwoRowLink + 1;
  // In the stage-major order, a branch on the number of reals costs nothing and halves the code.
  static constexpr int kRunTimeLinkReals = 0;
  template <class F, class Sites>
  using CpuFormats = std::conditional_t<kIsDirectionMajor<F::kPrecision, Sites> || F::kVariant == kPhasedTwoRowLink, F,
                                        Formats<F::kPrecision, F::kOther, kRunTimeLinkReals>>;

  static constexpr int get_min_resident_blocks(Precision p) { return p == Precision::kDouble ? 3 : 4; }

  Precision precision;
  int link_variant;
  StencilView stencil;
  std::byte* links;
  bool streams_links;            // only links of two rows
  bool uses_nontemporal_stores;  // for an `out` that the dslash does not read, and that is too large for the cache
  FieldView in;
  HaloViews halos;
  HopFactors<float> single_factors;
  HopFactors<double> double_factors;
  DslashEpilogue epilogue;

  template <class Visit>
  void dispatch_formats(Visit&& visit) const {
    select_precision(precision, [&](auto p) {
      select_constant<kTwoRowLink, kPhasedTwoRowLink, kFullLink>(link_variant, [&](auto variant) {
        visit(Formats<decltype(p)::value, decltype(p)::value, decltype(variant)::value>{});
      });
    });
  }

  INVERT_INLINE bool should_skip(int rhs) const { return is_inactive(epilogue.update.active, rhs); }

  template <class F, class Sites>
  INVERT_INLINE auto operator()(F /*formats*/, const Sites& sites, int rhs) const {
    constexpr Precision kP = F::kPrecision;
    auto sum = Spinor<Number<kP, Sites>>::negative_zero();
    auto neighbours = sites.get_neighbours(stencil);
    using Half = StoredHalfSpinor<kP, Sites, Operand<kP, Sites>>;
    using Product = StoredHalfSpinor<kP, Sites>;
    const auto fetch = [&](auto face, Half& half) INVERT_INLINE_LAMBDA {
      project_neighbour<kP, decltype(face)::value, Sites>(neighbours, rhs, half);
    };
    const auto multiply = [&](int face, const Half& half, Product& product) INVERT_INLINE_LAMBDA {
      if ((F::kVariant == kRunTimeLinkReals ? link_variant : F::kVariant) != kFullLink) {
        multiply_link<kP, kTwoRowLink>(sites, face, half, product);
      } else {
        multiply_link<kP, kFullLink>(sites, face, half, product);
      }
      if (F::kVariant == kPhasedTwoRowLink && get_face_dimension(face) != kTime)
        correct_third_row<kP>(face, product.tensor);
    };
    const auto add = [&](auto face, int colour, const Product& product) INVERT_INLINE_LAMBDA {
      if constexpr (kIsShortOfRegisters<kP, Sites>) INVERT_SCHEDULING_BARRIER;
      prefetch<kP>(sites, neighbours, face, colour, rhs);
      add_expanded<decltype(face)::value>(sum, colour, product.factor, product.tensor);
    };
    if constexpr (kIsDirectionMajor<kP, Sites>) {
      run_direction_major<Half, Product>(fetch, multiply, add);
    } else {
      run_stage_major<Half, Product>(fetch, multiply, add);
    }
    return compute_sums<kP>(apply_epilogue<kP>(sum, sites, rhs), sites, rhs);
  }

 private:
  // A GPU does not read a line that a warp overwrites entirely, and half precision is bound by arithmetic.
  template <Precision P, class Sites>
  // NOLINTNEXTLINE(modernize-avoid-c-style-cast): the cast is implicit in the substitution of P
  static constexpr bool kHasNontemporalStores = !Sites::kIsGpu && P != Precision::kHalf;

  template <Precision P>
  INVERT_INLINE const HopFactors<RealOf<P>>& get_factors() const {
    if constexpr (P == Precision::kDouble) {
      return double_factors;
    } else {
      return single_factors;
    }
  }

  template <Precision P, class R>
  INVERT_INLINE void correct_third_row(int face, HalfSpinor<R>& product) const {
    auto phase = Complex<R>{R(get_factors<P>().third_row[face].re), R(get_factors<P>().third_row[face].im)};
    product(0, 2) = phase * product(0, 2);
    product(1, 2) = phase * product(1, 2);
  }

  template <Precision P, int Face, class Sites, class Neighbours>
  INVERT_INLINE void project_neighbour(const Neighbours& neighbours, int rhs,
                                       StoredHalfSpinor<P, Sites, Operand<P, Sites>>& half) const {
    neighbours.gather_face(Face, half, [&](const Sites& from, bool crosses, auto consume) INVERT_INLINE_LAMBDA {
      const auto consume_with_factor = [&](const auto& projected) INVERT_INLINE_LAMBDA {
        if constexpr (get_face_dimension(Face) == kTime) {
          consume(Number<P, Sites>(get_factors<P>().get_time_factor(Face, crosses)) * projected);
        } else {
          consume(projected);
        }
      };
      const bool in_halo = Sites::kMayReadHalo && crosses && halos[Face];
      if constexpr (Sites::kMayReadHalo && Sites::kIsGpu) {
        // A halo is already projected. So is a spinor whose lower spins are zero, which lets a warp treat both alike.
        consume_with_factor(
            load_spinor_or_half<P>(from, in_halo, in_halo ? halos[Face][rhs] : in[rhs], Projection<Face>{}));
      } else if (in_halo) {
        consume_with_factor(load_as<P, Operand<P, Sites>, 2, kColours>(from, halos[Face][rhs]));
      } else {
        consume_with_factor(load_projected<P, Operand<P, Sites>, Face>(from, in[rhs]));
      }
    });
  }

  // Prefetches a third of the spinors of a later item for each `colour`, since few requests can be outstanding.
  template <Precision P, class Sites, class Neighbours>
  INVERT_INLINE void prefetch(const Sites& sites, const Neighbours& neighbours, int face, int colour, int rhs) const {
    const auto prefetch_third = [&](const Sites& later, const FieldView& field) INVERT_INLINE_LAMBDA {
      prefetch_tensor<P, kSpinColours>(later, field[rhs], {colour, kColours});
    };
    // The neighbours in x and y have just been read, so their faces prefetch the operands of the epilogue.
    if (get_face_dimension(face) >= 2) prefetch_third(neighbours.get_prefetch_sites(face), in);
    if (face == 0 && !(kHasNontemporalStores<P, Sites> && uses_nontemporal_stores)) {
      prefetch_third(sites.get_prefetch_sites(), epilogue.update.out);
      prefetch_tensor<P, kSpinColours>(sites, epilogue.update.out[rhs], {colour, kColours, true});
    }
    if (face == 1 && epilogue.diagonal_input) prefetch_third(sites.get_prefetch_sites(), epilogue.diagonal_input);
    if (face == 2 && epilogue.update.axpy_input) prefetch_third(sites.get_prefetch_sites(), epilogue.update.axpy_input);
  }

  template <int Reals, class Sites>
  INVERT_INLINE auto get_link_sites(const Sites& sites) const {
    if constexpr (Reals == kTwoRowLink) {
      return sites.with_streaming(streams_links);
    } else {
      return sites;
    }
  }

  // product = U half
  template <Precision P, int Reals, class Sites, class Half>
  INVERT_INLINE void multiply_link(const Sites& sites, int face, const Half& half,
                                   StoredHalfSpinor<P, Sites>& product) const {
    const SiteDataView data{links, face, kFaces};
    prefetch_link<P, Reals>(sites.get_prefetch_sites(), data);
    auto link = load_link<P, Operand<P, Sites>, Reals>(get_link_sites<Reals>(sites), data);
    constexpr int kSpinsPerPass = kIsShortOfRegisters<P, Sites> ? 1 : 2;
    INVERT_UNROLL
    for (int first = 0; first < 2; first += kSpinsPerPass) {
      if constexpr (kSpinsPerPass == 1) INVERT_SCHEDULING_BARRIER;
      INVERT_UNROLL
      for (int row = 0; row < kColours; ++row) {
        auto u = get_link_entry(link, row, 0);
        std::array<decltype(u * u), kSpinsPerPass> sums;
        INVERT_UNROLL
        for (int i = 0; i < kSpinsPerPass; ++i) sums[i] = u * half.tensor(first + i, 0);
        INVERT_UNROLL
        for (int col = 1; col < kColours; ++col) {
          u = get_link_entry(link, row, col);
          INVERT_UNROLL
          for (int i = 0; i < kSpinsPerPass; ++i) sums[i] = add_product(sums[i], u, half.tensor(first + i, col));
        }
        INVERT_UNROLL
        for (int i = 0; i < kSpinsPerPass; ++i) product.tensor(first + i, row) = to_floating_point(sums[i]);
      }
    }
    product.factor = link.factor * half.factor;
  }

  template <Precision P, class Sites, class R>
  INVERT_INLINE void store_out(const Sites& sites, const SiteDataView& data, const Spinor<R>& out) const {
    if constexpr (kHasNontemporalStores<P, Sites>) {
      if (uses_nontemporal_stores) return store<P>(sites.with_nontemporal_stores(), data, out);
    }
    store<P>(sites, data, out);
  }

  // Each branch stores its own result, since a spinor that is live where branches join is copied through memory.
  template <Precision P, class R, class Sites>
  INVERT_INLINE R apply_epilogue(const Spinor<R>& dslash, const Sites& sites, int rhs) const {
    const DslashEpilogue& e = epilogue;
    const FieldView& clover = e.diagonal.clover;
    if (e.diagonal.twist != 0) [[unlikely]]
      return apply_twisted_epilogue<P>(dslash, sites, rhs);
    if (e.diagonal_input && clover) {
      auto diagonal = load_scaled_spinor<P>(sites, e.diagonal_input[rhs]);
      return apply_update<P>(dslash, make_scaled(multiply_clover<P>(sites, clover, diagonal.tensor), diagonal.factor),
                             sites, rhs);
    }
    if (e.diagonal_input)
      return apply_update<P>(dslash, load_scaled_spinor<P>(sites, e.diagonal_input[rhs]), sites, rhs);
    if (clover) {
      store_out<P>(sites, e.update.out[rhs], multiply_clover<P>(sites, clover, dslash));
    } else {
      store_out<P>(sites, e.update.out[rhs], dslash);
    }
    return R(0);
  }

  template <Precision P, class R, class Sites>
  INVERT_INLINE R apply_twisted_epilogue(const Spinor<R>& dslash, const Sites& sites, int rhs) const {
    const DslashEpilogue& e = epilogue;
    if (!e.diagonal_input) {
      apply_twisted_inverse<P>(sites, e.diagonal, dslash, [&](const Spinor<R>& result) INVERT_INLINE_LAMBDA {
        store_out<P>(sites, e.update.out[rhs], result);
      });
      return R(0);
    }
    auto input = load_scaled_spinor<P>(sites, e.diagonal_input[rhs]);
    return apply_update<P>(dslash, make_scaled(multiply_twisted<P>(sites, e.diagonal, input.tensor), input.factor),
                           sites, rhs);
  }

  // Returns |out|^2.
  template <Precision P, class R, class Diagonal, class Sites>
  INVERT_INLINE R apply_update(const Spinor<R>& dslash, const Diagonal& diagonal, const Sites& sites, int rhs) const {
    const DslashEpilogue& e = epilogue;
    const Weights& weights = e.update.rhs_weights ? e.update.rhs_weights[rhs] : e.update.weights;
    // A GPU skips an addend of weight zero. On a CPU a branch costs more, so it loads the finite diagonal_input.
    const bool has_addend = weights.addend != 0;
    decltype(load_scaled_spinor<P>(sites, e.diagonal_input[rhs])) addend;
    if (has_addend || !Sites::kIsGpu)
      addend = load_scaled_spinor<P>(sites, (has_addend ? e.update.axpy_input : e.diagonal_input)[rhs]);
    Spinor<R> out;
    INVERT_UNROLL
    for (int i = 0; i < kSpinColours; ++i) {
      const double weight = i >= kChiralSize && e.multiplies_gamma5 ? -weights.result : weights.result;
      out[i] = make_real<R>(weight * e.dslash_weight) * dslash[i] +
               (diagonal.factor * make_real<R>(weight)) * diagonal.tensor[i];
    }
    if (has_addend || !Sites::kIsGpu) out = out + (addend.factor * make_real<R>(weights.addend)) * addend.tensor;
    R norm = norm2(out);
    store_out<P>(sites, e.update.out[rhs], out);
    return norm;
  }

  // Loading the result again keeps these spinors out of the registers of the other cases.
  template <Precision P, class R, class Sites>
  INVERT_INLINE std::array<R, kMaxSumCount> compute_sums(const R& norm, const Sites& sites, int rhs) const {
    const DslashEpilogue& e = epilogue;
    if (!e.update.dot_input) return {norm, R(0), R(0), R(0), R(0)};
    auto stored = load_scaled_spinor<P>(sites, e.update.out[rhs]);
    const auto compute_product = [&](const FieldView& field) INVERT_INLINE_LAMBDA {
      auto other = load_scaled_spinor<P>(sites, field[rhs]);
      return other.factor * (stored.factor * inner(other.tensor, stored.tensor));
    };
    const Complex<R> first = compute_product(e.update.dot_input);
    const Complex<R> second = compute_product(e.update.axpy_input ? e.update.axpy_input : e.diagonal_input);
    return {norm, first.re, first.im, second.re, second.im};
  }
};

}  // namespace invert
