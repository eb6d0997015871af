#include "solver/krylov/cg.hpp"

#include <algorithm>
#include <ranges>

#include "solver/krylov/cg_kernels.hpp"
#include "solver/krylov/reliable_updates.hpp"

namespace invert {

CgMethod::CgMethod(std::shared_ptr<LinearOperator> matrix, Precision solution_precision, bool is_frozen)
    : KrylovMethod(matrix->get_descriptor(), sizeof(CgState)),
      matrix_(std::move(matrix)),
      solution_precision_(solution_precision),
      is_frozen_(is_frozen),
      residual_(matrix_->get_descriptor()),
      smoothing_offset_(matrix_->get_descriptor()),
      norms_(context_, site_count_, rhs_count_),
      history_(context_.allocate(sizeof(CgCoefficients) * kHistoryLength * rhs_count_)) {
  if (solution_precision < std::max(Precision::kSingle, residual_.get_precision()))
    throw std::invalid_argument("solution_precision must be single or double, and at least that of the operator");
  // A longer ring moves fewer bytes but holds more memory, and a CPU needs it in the cache.
  const int ring_length = std::max(
      4, (context_.is_gpu() ? kMaxRingLength : kMaxRingLength / 2) >> static_cast<int>(residual_.get_precision()));
  for (int slot = 0; slot < ring_length; ++slot) directions_.emplace_back(matrix_->get_descriptor());
  round_ = [this, ring_length] { enqueue_round(ring_length); };
  if (matrix_->is_capturable(false) && matrix_->is_capturable(true)) round_ = context_.capture_graph(round_);

  for (int rhs = 0; is_frozen && rhs < rhs_count_; ++rhs) {
    auto& state = get_host_state<CgState>(rhs) = {{.active = 1, .residual_scale = 1}, {1, 0.5}, {0, 1}};
    state.steps.fill({.smoothing_weight = 1});
  }
}

// Each norm is first needed by the vector update of the next application, so its allreduce overlaps with that.
void CgMethod::enqueue_round(int length) {
  auto* const state = get_device_state<CgState>();
  const int updated_count = is_frozen_ ? 0 : rhs_count_;
  const NormUpdate after_residual{NormUpdate::kResidual, updated_count, select_member(&state->convergence),
                                  select_member(&state->next_direction.addend)};
  NormUpdate after_direction{NormUpdate::kDirection, updated_count, after_residual.state,
                             select_member(&state->next_residual.result)};

  for (int slot = 0; slot < length; ++slot) {
    const Field& direction = directions_[slot];
    const Field& previous_direction = slot > 0 ? directions_[slot - 1] : directions_.back();
    matrix_->apply_fused(residual_,
                         {.out = direction.get_view(),
                          .rhs_weights = select_member<const Weights>(&state->next_direction),
                          .axpy_input = previous_direction.get_view(),
                          .active = get_active_flags()},
                         &norms_, slot > 0 ? PendingReduction(norms_, after_residual) : PendingReduction(), true);
    after_direction.step = select_member(&state->steps[slot]);
    matrix_->apply_fused(direction,
                         {.out = residual_.get_view(),
                          .rhs_weights = select_member<const Weights>(&state->next_residual),
                          .axpy_input = residual_.get_view(),
                          .active = get_active_flags()},
                         &norms_, PendingReduction(norms_, after_direction), false);
  }
  PendingReduction(norms_).finish(
      CgBlockUpdate{updated_count, select_member(state), after_residual, get_data_as<CgCoefficients>(history_)});
  update_solution();
}

void CgMethod::update_solution() {
  residual_.get_descriptor().dispatch_parts([&]<int Size>(PartLayout<Size> parts) {
    CgUpdateSolution<Size> kernel{parts, residual_.get_precision(),   solution_precision_, get_device_state<CgState>(),
                                  {},    smoothing_offset_.get_view()};
    std::ranges::transform(directions_, kernel.directions.begin(), &Field::get_view);
    context_.run(kernel, site_count_, rhs_count_);
  });
}

// p and d are rescaled when they are next used.
void CgMethod::resume(int rhs, double rescale, bool restarts) {
  auto& state = get_host_state<CgState>(rhs);
  ConvergenceState& convergence = state.convergence;
  convergence.iterations_per_step = 1;
  convergence.smooths = 1;
  convergence.norm2_factor = 1;
  convergence.norm2_ratio = restarts ? 0 : 1 / (convergence.previous_norm2 * rescale * rescale);
  convergence.smoothing_weight = restarts ? 0 : convergence.smoothing_weight * rescale;
  convergence.min_singular_value2 = square(get_precision_limits(residual_.get_precision()).min_singular_value);
  state.next_direction = {1, convergence.norm2_ratio * rescale};
  state.next_residual = {0, 1};
}

void CgMethod::start_cycle(Field& solution, const Field& residual, std::span<const double> scale) {
  for (int rhs = 0; rhs < rhs_count_; ++rhs) {
    auto& state = get_host_state<CgState>(rhs);
    state.applied_iterations = state.convergence.iterations;
    if (state.applied_iterations == 0) state.history_length = 0;
    state.step_count = is_frozen_ ? static_cast<int>(directions_.size()) : 0;
    state.withdrawal = 0;
    state.solution = solution.get_view()[rhs].data;
  }
  upload_state();
  copy_field(residual_, residual, scale);
}

// Each round has applied its own directions. A right-hand side that has halted goes back to the smoothed solution.
void CgMethod::end_cycle(Field& /*solution*/, const std::vector<bool>& halted) {
  if (!std::ranges::contains(halted, true)) return;
  for (int rhs = 0; rhs < rhs_count_; ++rhs) {
    auto& state = get_host_state<CgState>(rhs);
    state.step_count = 0;
    state.withdrawal = halted[rhs] ? state.convergence.smoothing_weight : 0;
  }
  upload_state();
  update_solution();
}

std::vector<CgCoefficients> CgMethod::read_history() const {
  const int slowest_rhs =
      std::ranges::max(std::views::iota(0, rhs_count_), {}, [&](int rhs) { return get_convergence(rhs).iterations; });
  std::vector<CgCoefficients> history(
      std::min(get_convergence(slowest_rhs).iterations, get_host_state<CgState>(slowest_rhs).history_length));
  context_.copy_sync(history.data(), get_data_as<CgCoefficients>(history_) + slowest_rhs * kHistoryLength,
                     std::span(history).size_bytes());
  return history;
}

}  // namespace invert
