#include "solver/even_odd_solver.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/error.hpp"
#include "solver/defaults.hpp"
#include "solver/multigrid/multigrid_solver.hpp"
#include "solver/time_slice_kernels.hpp"

namespace invert {

EvenOddSolver::EvenOddSolver(WilsonMatrix& matrix, const SolverParameters& parameters, Multigrid* multigrid)
    : geometry_(matrix.get_lattice().get_geometry()),
      rhs_count_(parameters.batch_size),
      is_open_(matrix.is_open()),
      system_(matrix, parameters.stored, rhs_count_),
      precise_(parameters.precise == parameters.stored
                   ? nullptr
                   : std::make_unique<SchurOperator>(matrix, parameters.precise, rhs_count_)),
      source_(make_spinor_descriptor(matrix.get_lattice(), kEven, parameters.precise.precision, rhs_count_)),
      solution_(source_.get_descriptor()),
      source_sums_(matrix.get_context(), get_descriptor().get_site_count(), rhs_count_),
      slice_sums_(matrix.get_context(), geometry_.get_slice_volume() / 2,
                  rhs_count_ * geometry_.get_local_extent()[kTime], 2) {
  SchurOperator& schur = precise_ ? *precise_ : system_.get_schur_operator();
  if (parameters.method == Method::kMultigrid) {
    if (multigrid == nullptr) throw std::invalid_argument("the method mg needs a set-up");
    even_solver_ = std::make_unique<MultigridSolver>(schur, *multigrid, make_krylov_methods(matrix, parameters),
                                                     parameters.reliable_delta);
    return;
  }
  auto krylov =
      std::make_unique<MixedPrecisionSolver>(schur, make_krylov_methods(matrix, parameters), parameters.reliable_delta);
  if (parameters.method == Method::kCg) cg_ = krylov.get();
  even_solver_ = std::move(krylov);
}

void EvenOddSolver::reconstruct_and_check(Field& x, const Field& b, SolveReport& report) {
  system_.reconstruct(x, b);
  const std::vector<double> norm2 = system_.compute_residual_norm2(x, b);
  for (int rhs = 0; rhs < rhs_count_; ++rhs)
    report.rhs[rhs].true_residual = norm2[rhs] == 0 ? 0 : std::sqrt(norm2[rhs]) / source_norms_[rhs];
}

std::vector<std::vector<SliceNorm>> EvenOddSolver::compute_slice_norms(const Field& x) {
  slice_sums_.add(SumTimeSlices{geometry_, rhs_count_, x.get_parity_views(), system_.get_even_residual().get_view()},
                  geometry_.get_slice_volume() / 2);
  std::vector<double> sums(std::size_t{2} * rhs_count_ * geometry_.get_global_extent()[kTime]);
  std::ranges::copy(slice_sums_.read_local_totals(), sums.begin() + 2 * rhs_count_ * geometry_.get_origin()[kTime]);
  x.get_context().get_ranks().sum(sums);
  std::vector<std::vector<SliceNorm>> norms(rhs_count_);
  for (std::size_t i = 0; i < sums.size() / 2; ++i)
    norms[i % rhs_count_].push_back({sums[2 * i], square(system_.get_normalisation()) * sums[2 * i + 1]});
  return norms;
}

SolveReport EvenOddSolver::solve(Field& x, const Field& b, const StoppingCriterion& criterion) {
  check_arguments(x, b, criterion, true);
  SolveReport report = solve_to_tolerance(x, b, criterion);
  const auto refine = [&](bool to_rounding) {
    SliceCriteria slice_criteria(rhs_count_);
    for (int rhs = 0; rhs < rhs_count_; ++rhs) {
      if (source_norms_[rhs] > 0) slice_criteria[rhs].emplace(to_rounding ? 0 : criterion[rhs].tolerance, is_open_);
    }
    while (!report.is_cancelled() && refine_time_slices(x, b, criterion, slice_criteria, report))
      ++report.refinement_count;
  };
  if (criterion.time_slices != TimeSliceAccuracy::kNone) refine(false);
  if (criterion.time_slices != TimeSliceAccuracy::kRounding) return report;

  // A right-hand side that has converged stays so, wherever this refinement ends.
  const std::vector<RhsReport> previous_reports = report.rhs;
  refine(true);
  for (int rhs = 0; rhs < rhs_count_; ++rhs) {
    RhsReport& rhs_report = report.rhs[rhs];
    if (rhs_report.status != SolveStatus::kCancelled && rhs_report.true_residual <= criterion[rhs].tolerance)
      rhs_report.status = previous_reports[rhs].status;
  }
  return report;
}

// The even-odd system is solved for b / |b|, which any precision can hold.
SolveReport EvenOddSolver::solve_to_tolerance(Field& x, const Field& b, const StoppingCriterion& criterion) {
  constexpr double kToleranceSafetyFactor = 0.98;  // between the even-odd residual and the final check
  source_norms_ = compute_norm2(b, source_sums_);
  std::vector<double> scale;
  std::vector<double> inverse_scale;
  StoppingCriterion inner{.on_progress = criterion.on_progress};
  for (int rhs = 0; rhs < rhs_count_; ++rhs) {
    if (criterion[rhs].reference_norm) throw std::invalid_argument("this solver does not support reference_norm");
    source_norms_[rhs] = std::sqrt(source_norms_[rhs]);
    if (!std::isfinite(source_norms_[rhs]))
      throw CollectiveError("a source holds a NaN, or is too large for double precision");
    inverse_scale.push_back(1 / scale.emplace_back(source_norms_[rhs] > 0 ? source_norms_[rhs] : 1));
    inner.rhs.push_back({kToleranceSafetyFactor * criterion[rhs].tolerance * system_.get_normalisation(),
                         criterion[rhs].max_iterations, 1});
  }
  Field x_even = x.get_parity(kEven);
  system_.prepare(x_even, b);
  copy_field(source_, x_even, inverse_scale);
  history_.clear();
  SolveReport report = even_solver_->solve(solution_, source_, inner);
  copy_field(x_even, solution_, scale);
  reconstruct_and_check(x, b, report);
  for (int rhs = 0; rhs < rhs_count_; ++rhs) {
    RhsReport& rhs_report = report.rhs[rhs];
    if (rhs_report.true_residual <= criterion[rhs].tolerance) {
      rhs_report.status = SolveStatus::kConverged;
    } else if (rhs_report.status == SolveStatus::kConverged) {
      rhs_report.status = SolveStatus::kStagnated;
    }
  }
  return report;
}

bool EvenOddSolver::refine_time_slices(Field& x, const Field& b, const StoppingCriterion& criterion,
                                       SliceCriteria& slice_criteria, SolveReport& report) {
  const std::vector<std::vector<SliceNorm>> norms = compute_slice_norms(x);
  std::vector<double> weights(static_cast<std::size_t>(rhs_count_) * geometry_.get_local_extent()[kTime]);
  std::vector<double> scale(rhs_count_);
  StoppingCriterion inner{.rhs = std::vector<RhsCriterion>(rhs_count_), .on_progress = [&](double /*fraction*/) {
                            return !criterion.on_progress || criterion.on_progress(1);
                          }};
  for (int rhs = 0; rhs < rhs_count_; ++rhs) {
    RhsReport& rhs_report = report.rhs[rhs];
    std::optional<TimeSliceCriterion>& slice_criterion = slice_criteria[rhs];
    rhs_report.slice_norms.resize(norms[rhs].size());
    std::ranges::transform(norms[rhs], rhs_report.slice_norms.begin(), &SliceNorm::solution);
    if (!slice_criterion || rhs_report.status != SolveStatus::kConverged) continue;
    auto action = slice_criterion->select_action(norms[rhs]);
    if (action.index() == 0 && rhs_report.iterations >= criterion[rhs].max_iterations)
      action = SolveStatus::kMaxIterations;
    if (const auto* status = std::get_if<SolveStatus>(&action)) {
      rhs_report.status = *status;
      slice_criterion.reset();
      continue;
    }
    const auto& refinement = std::get<Refinement>(action);
    scale[rhs] = std::sqrt(refinement.residual);
    inner.rhs[rhs] = {std::sqrt(refinement.target), criterion[rhs].max_iterations - rhs_report.iterations, 1};
    for (int t = 0; t < geometry_.get_local_extent()[kTime]; ++t) {
      if (refinement.slices[geometry_.get_origin()[kTime] + t])
        weights[t * rhs_count_ + rhs] = system_.get_normalisation() / scale[rhs];
    }
  }
  if (std::ranges::max(scale) == 0) {
    for (int rhs = 0; rhs < rhs_count_; ++rhs) report.rhs[rhs].slice_errors = estimate_relative_errors(norms[rhs]);
    return false;
  }

  if (cg_ != nullptr && history_.empty()) history_ = cg_->read_history();
  const Buffer table = x.get_context().upload<double>(weights);
  const Field& residual = system_.get_even_residual();
  x.get_context().run(ScaleTimeSlices{geometry_, rhs_count_, get_data_as<double>(table), residual.get_view()},
                      residual.get_site_count(), rhs_count_);
  copy_field(source_, residual);
  const SolveReport pass = even_solver_->solve(solution_, source_, inner);
  Field x_even = x.get_parity(kEven);
  add_field(x_even, solution_, scale);
  reconstruct_and_check(x, b, report);

  report.merge_counters(pass);
  for (int rhs = 0; rhs < rhs_count_; ++rhs) {
    RhsReport& rhs_report = report.rhs[rhs];
    rhs_report.iterations += pass.rhs[rhs].iterations;
    if (pass.rhs[rhs].status == SolveStatus::kCancelled) {
      rhs_report.status = SolveStatus::kCancelled;
    } else if (slice_criteria[rhs] && rhs_report.status == SolveStatus::kConverged &&
               !(rhs_report.true_residual <= criterion[rhs].tolerance)) {
      rhs_report.status = SolveStatus::kStagnated;
    }
  }
  return true;
}

std::optional<Spectrum> EvenOddSolver::estimate_last_spectrum() const {
  const std::vector<CgCoefficients> history = cg_ != nullptr && history_.empty() ? cg_->read_history() : history_;
  return !history.empty() ? std::optional(estimate_spectrum(history)) : std::nullopt;
}

}  // namespace invert
