// The device state and the vector updates of BiCGStab (bicgstab.hpp). Read by nvcc: C++20 only.
#pragma once

#include "lattice/blas_kernels.hpp"
#include "lattice/executor/convergence.hpp"

namespace invert {

// The updates of the solution accumulate in at least single precision.
constexpr Precision get_increment_precision(Precision sloppy) { return std::max(sloppy, Precision::kSingle); }

struct BicgState {
  ConvergenceState convergence;
  double direction_weight;        // of the old p after a reliable update
  Complex<double> rho;            // <shadow, r>
  Complex<double> inverse_sigma;  // 1 / <shadow, v>
  Complex<double> alpha;
  Complex<double> beta;
  Complex<double> omega;
};

// Takes the sums of a vector u: |u|^2, <shadow, u> and, for t, <s, t>.
struct BicgUpdate {
  enum Kind { kStart, kV, kT };
  static constexpr double kDivergentNorm2 = 1e8;

  Kind kind;
  int rhs_count;
  PerRhs<BicgState> state;

  INVERT_INLINE void operator()(int rhs, const double* sums) const {
    BicgState& rhs_state = state[rhs];
    ConvergenceState& convergence = rhs_state.convergence;
    if (convergence.active == 0) return;
    const double norm = sums[0];
    const Complex<double> product{sums[1], sums[2]};
    if (kind == kStart) {
      convergence.norm2_factor = 1 / norm;
      rhs_state.rho = product;
      if (!(convergence.norm2_factor > 0 && norm > 0)) convergence.break_down();
    } else if (kind == kV) {
      rhs_state.inverse_sigma = (1 / norm2(product)) * conj(product);
      rhs_state.alpha = rhs_state.rho * rhs_state.inverse_sigma;
      if (!(norm2(rhs_state.alpha) * norm * convergence.norm2_factor < kDivergentNorm2 &&
            convergence.norm2 < kDivergentNorm2))
        convergence.break_down();
    } else {
      // This beta follows from <shadow, s> = 0. It saves a sum, and a division by omega.
      rhs_state.omega = (norm > 0 ? 1 / norm : 0) * Complex<double>{sums[3], -sums[4]};
      rhs_state.beta = -(product * rhs_state.inverse_sigma);
    }
  }
};

template <int Size>
struct BicgVectors : SiteLocalKernel<Size> {
  const BicgState* state;
  FieldView shadow;
  FieldView r;  // also holds s
  FieldView p;
  FieldView v;
  FieldView t;
  FieldView increment;

  INVERT_INLINE bool should_skip(int rhs) const { return state[rhs].convergence.active == 0; }

 protected:
  // Stores update(select), the new residual of each part, and sums |r|^2 and <shadow, r>. select(field) is that part.
  template <Precision P, class Sites, class Update>
  INVERT_INLINE auto update_residual(const Sites& sites, int rhs, Update update) const {
    using R = Number<P, Sites>;
    std::array<R, 3> sums{R(0), R(0), R(0)};
    for (int part = 0; part < this->parts.get_count(); ++part) {
      const auto select = [&](const FieldView& field)
                              INVERT_INLINE_LAMBDA { return this->parts.select(field, rhs, part); };
      auto residual = update(select);
      store<P>(sites, select(r), residual);
      auto noise = load_scaled<P, Size>(sites, select(shadow));
      const Complex<R> product = noise.factor * inner(noise.tensor, residual);
      sums = {sums[0] + norm2(residual), sums[1] + product.re, sums[2] + product.im};
    }
    return sums;
  }
};

// Takes the new residual from t:   p = t + direction_weight (p - r),   r = t
template <int Size>
struct BicgStart : BicgVectors<Size> {
  template <class F, class Sites>
  INVERT_INLINE auto operator()(F /*formats*/, const Sites& sites, int rhs) const {
    constexpr Precision kP = F::kPrecision;
    using R = Number<kP, Sites>;
    const double weight = this->state[rhs].direction_weight;
    return this->template update_residual<kP>(sites, rhs, [&](auto select) INVERT_INLINE_LAMBDA {
      // After a breakdown, p and r may not be finite, so a `weight` of zero multiplies t instead.
      auto residual = load<kP, Size>(sites, select(this->t));
      store<kP>(sites, select(this->p),
                residual + make_real<R>(weight) * load<kP, Size>(sites, select(weight != 0 ? this->p : this->t)) +
                    make_real<R>(-weight) * load<kP, Size>(sites, select(weight != 0 ? this->r : this->t)));
      return residual;
    });
  }
};

// s = r - alpha v
template <int Size>
struct BicgHalfStep : BicgVectors<Size> {
  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& sites, int rhs) const {
    constexpr Precision kP = F::kPrecision;
    for (int part = 0; part < this->parts.get_count(); ++part) {
      const SiteDataView s = this->parts.select(this->r, rhs, part);
      store<kP>(sites, s,
                add_multiple(load<kP, Size>(sites, s), -this->state[rhs].alpha,
                             load_scaled<kP, Size>(sites, this->parts.select(this->v, rhs, part))));
    }
  }
};

// increment += alpha p + omega s,   r = s - omega t,   p = r + beta (p - omega v)
template <int Size>
struct BicgFullStep : BicgVectors<Size> {
  template <class F, class Sites>
  INVERT_INLINE auto operator()(F /*formats*/, const Sites& sites, int rhs) const {
    constexpr Precision kP = F::kPrecision;
    constexpr Precision kWide = get_increment_precision(kP);
    const BicgState& rhs_state = this->state[rhs];
    return this->template update_residual<kP>(sites, rhs, [&](auto select) INVERT_INLINE_LAMBDA {
      auto s = load_scaled<kP, Size>(sites, select(this->r));
      auto direction = load_scaled<kP, Size>(sites, select(this->p));
      store<kWide>(sites, select(this->increment),
                   add_multiple(add_multiple(load<kWide, Size>(sites, select(this->increment)), rhs_state.omega, s),
                                rhs_state.alpha, direction));
      auto residual =
          add_multiple(s.factor * s.tensor, -rhs_state.omega, load_scaled<kP, Size>(sites, select(this->t)));
      auto next =
          add_multiple(residual, -(rhs_state.omega * rhs_state.beta), load_scaled<kP, Size>(sites, select(this->v)));
      store<kP>(sites, select(this->p), add_multiple(next, rhs_state.beta, direction));
      return residual;
    });
  }
};

}  // namespace invert
