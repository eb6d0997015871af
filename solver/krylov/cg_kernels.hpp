// The device state of CG (cg.hpp), and the one vector update that is not fused with the operator.
// Read by nvcc: C++20 only.
#pragma once

#include "lattice/executor/convergence.hpp"
#include "solver/krylov/spectrum.hpp"

namespace invert {

constexpr int kMaxRingLength = 16;
constexpr int kHistoryLength = 2048;

// The search directions p[i] of a round update the solution x, and its smoothing offset d (`lead`), together:
//
//   x -= withdrawal d;     then for i < step_count:   x += length[i] p[i],   d = smoothing_weight[i] d + length[i] p[i]
struct CgState {
  ConvergenceState convergence;
  Weights next_direction;  // p = A^+ r + beta p
  Weights next_residual;   // r = r - alpha A p
  int applied_iterations;  // those that the solution includes
  int history_length;
  int step_count;
  double withdrawal;
  std::byte* solution;  // here rather than in the kernel, so that one graph serves any field
  std::array<StepRecord, kMaxRingLength> steps;
};

// Ends a round: records its last residual, and counts its steps.
struct CgBlockUpdate {
  int rhs_count;
  PerRhs<CgState> state;
  NormUpdate last_residual;
  CgCoefficients* history;  // kHistoryLength for each right-hand side

  INVERT_INLINE void operator()(int rhs, const double* sums) const {
    last_residual(rhs, sums);
    CgState& rhs_state = state[rhs];
    const int step_count = rhs_state.convergence.iterations - rhs_state.applied_iterations;
    const int first = rhs_state.history_length;
    const int recorded_count = step_count < kHistoryLength - first ? step_count : kHistoryLength - first;
    for (int i = 0; i < recorded_count; ++i)
      history[rhs * kHistoryLength + first + i] = {rhs_state.steps[i].length, rhs_state.steps[i].norm2_ratio};
    rhs_state.history_length = first + recorded_count;
    rhs_state.applied_iterations += step_count;
    rhs_state.step_count = step_count;
  }
};

// Applies the deferred update that CgState describes, with one read and one write of the solution for all `directions`.
template <int Size>
struct CgUpdateSolution {
  static constexpr bool kSimd = true;

  PartLayout<Size> parts;
  Precision precision;
  Precision solution_precision;  // single or double, and at least `precision`
  const CgState* state;
  std::array<FieldView, kMaxRingLength> directions;
  FieldView lead;

  template <class Visit>
  void dispatch_formats(Visit&& visit) const {
    if (solution_precision == Precision::kDouble) {
      select_precision(precision, [&](auto p) { visit(Formats<decltype(p)::value, Precision::kDouble>{}); });
    } else {
      select_constant<Precision::kHalf, Precision::kSingle>(
          precision, [&](auto p) { visit(Formats<decltype(p)::value, Precision::kSingle>{}); });
    }
  }

  INVERT_INLINE bool should_skip(int rhs) const { return state[rhs].step_count == 0 && state[rhs].withdrawal == 0; }

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& sites, int rhs) const {
    constexpr Precision kP = F::kPrecision;
    using R = Number<kP, Sites>;
    using Wide = RealOf<F::kOther>;
    const CgState& rhs_state = state[rhs];
    const auto streamed = sites.with_streaming();
    for (int part = 0; part < parts.get_count(); ++part) {
      auto increment = Tensor<R, Size, 1>::zero();
      auto new_offset = increment;
      double later_weight = 1;  // the product of the later smoothing weights
      for (int i = rhs_state.step_count - 1; i >= 0; --i) {
        const SiteDataView direction = parts.select(directions[i], rhs, part);
        prefetch_tensor<kP, Size>(sites.get_prefetch_sites(), direction);
        auto p = load_scaled<kP, Size>(streamed, direction);
        increment = increment + (p.factor * make_real<R>(rhs_state.steps[i].length)) * p.tensor;
        new_offset = new_offset + (p.factor * make_real<R>(later_weight * rhs_state.steps[i].length)) * p.tensor;
        later_weight *= rhs_state.steps[i].smoothing_weight;
      }
      const SiteDataView d = parts.select(lead, rhs, part);
      prefetch_tensor<kP, Size>(sites.get_prefetch_sites(), d);
      if (later_weight != 0) {
        auto old_offset = load_scaled<kP, Size>(streamed, d);
        increment = increment + (old_offset.factor * make_real<R>(-rhs_state.withdrawal)) * old_offset.tensor;
        new_offset = new_offset + (old_offset.factor * make_real<R>(later_weight)) * old_offset.tensor;
      }
      store<kP>(streamed, d, new_offset);

      const SiteDataView x{rhs_state.solution, part, parts.get_count()};
      prefetch_tensor<F::kOther, Size>(sites.get_prefetch_sites(), x);
      const Number<F::kOther, Sites> scale(static_cast<Wide>(rhs_state.convergence.residual_scale));
      store<F::kOther>(streamed, x, load<F::kOther, Size>(streamed, x) + scale * cast_values<Wide>(increment));
    }
  }
};

}  // namespace invert
