#include "solver/krylov/bicgstab.hpp"

namespace invert {

BicgstabMethod::BicgstabMethod(std::shared_ptr<LinearOperator> matrix,
                               std::shared_ptr<LeftPreconditioner> preconditioner)
    : KrylovMethod(matrix->get_descriptor(), sizeof(BicgState)),
      matrix_(std::move(matrix)),
      preconditioner_(std::move(preconditioner)),
      degree_(preconditioner_ ? preconditioner_->get_degree() : 1),
      steps_per_round_(std::max(1, 4 / degree_)),
      shadow_(matrix_->get_descriptor().with_rhs_count(1)),
      r_(matrix_->get_descriptor()),
      p_(r_.get_descriptor()),
      v_(r_.get_descriptor()),
      t_(r_.get_descriptor()),
      increment_(r_.get_descriptor().with_precision(get_increment_precision(r_.get_precision()))),
      sums_(context_, site_count_, rhs_count_, kMaxSumCount),
      round_([this] { enqueue_round(); }) {
  constexpr std::uint64_t kShadowKey = 0x5ad0;
  Field noise(shadow_.get_descriptor().with_precision(Precision::kDouble));
  fill_gaussian_noise(noise, kShadowKey, 0, 1);
  copy_field(shadow_, noise);
  if (matrix_->is_capturable(false)) round_ = context_.capture_graph(round_);
}

// A reliable update costs a whole preconditioner, and a late one disturbs this method less than it does CG.
KrylovTraits BicgstabMethod::get_traits() const {
  return {Method::kBicgstab, r_.get_precision(), steps_per_round_ * degree_, false, 0.005};
}

template <class Visit>
void BicgstabMethod::dispatch_vectors(Visit visit) const {
  r_.get_descriptor().dispatch_parts([&]<int Size>(PartLayout<Size> parts) {
    visit(BicgVectors<Size>{{parts, r_.get_precision()},
                            get_device_state<BicgState>(),
                            {shadow_.get_view().data, 0},
                            r_.get_view(),
                            p_.get_view(),
                            v_.get_view(),
                            t_.get_view(),
                            increment_.get_view()});
  });
}

void BicgstabMethod::update_coefficients(BicgUpdate::Kind kind) {
  PendingReduction(sums_).finish(BicgUpdate{kind, rhs_count_, select_member(get_device_state<BicgState>())});
}

// Only the allreduce for r overlaps with the operator.
void BicgstabMethod::enqueue_round() {
  auto* const state = get_device_state<BicgState>();
  const NormUpdate after_residual{.rhs_count = rhs_count_,
                                  .state = select_member(&state->convergence),
                                  .inner_product = select_member(&state->rho)};
  dispatch_vectors([&]<int Size>(const BicgVectors<Size>& vectors) {
    PendingReduction residual_sums;
    for (int step = 0; step < steps_per_round_; ++step) {
      matrix_->apply_fused(p_, {.out = vectors.v, .dot_input = vectors.shadow, .active = get_active_flags()}, &sums_,
                           residual_sums, false);
      update_coefficients(BicgUpdate::kV);
      context_.run(BicgHalfStep<Size>{vectors}, site_count_, rhs_count_);
      matrix_->apply_fused(r_, {.out = vectors.t, .dot_input = vectors.shadow, .active = get_active_flags()}, &sums_,
                           {}, false);
      update_coefficients(BicgUpdate::kT);
      sums_.add(BicgFullStep<Size>{vectors}, site_count_);
      residual_sums = PendingReduction(sums_, after_residual);
    }
    residual_sums.finish();
  });
}

void BicgstabMethod::resume(int rhs, double rescale, bool restarts) {
  auto& state = get_host_state<BicgState>(rhs);
  state.convergence.iterations_per_step = degree_;
  state.convergence.smooths = 0;
  state.direction_weight = restarts ? 0 : rescale;
}

void BicgstabMethod::start_cycle(Field& /*solution*/, const Field& residual, std::span<const double> scale) {
  upload_state();
  preconditioner_ ? preconditioner_->precondition(t_, residual, scale, get_active_flags())
                  : copy_field(t_, residual, scale);
  dispatch_vectors(
      [&]<int Size>(const BicgVectors<Size>& vectors) { sums_.add(BicgStart<Size>{vectors}, site_count_); });
  update_coefficients(BicgUpdate::kStart);
}

// The increment of a cycle that has broken down or diverged is discarded.
void BicgstabMethod::end_cycle(Field& solution, const std::vector<bool>& halted) {
  std::vector<double> scale(rhs_count_);
  for (int rhs = 0; rhs < rhs_count_; ++rhs) {
    ConvergenceState& convergence = get_convergence(rhs);
    if (convergence.active == 0 && !halted[rhs]) continue;
    if (!(convergence.norm2 < BicgUpdate::kDivergentNorm2)) convergence.broke_down = 1;
    if (convergence.broke_down == 0) scale[rhs] = convergence.residual_scale;
  }
  add_field(solution, increment_, scale);
  increment_.clear();
}

}  // namespace invert
