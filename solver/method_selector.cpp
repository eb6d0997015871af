#include "solver/method_selector.hpp"

#include "dirac/wilson/schur_operator.hpp"
#include "runtime/clock.hpp"
#include "runtime/error.hpp"
#include "solver/cost_model.hpp"
#include "solver/multigrid/plan.hpp"

namespace invert {

std::vector<MultigridLevel> plan_selectable_levels(const SolverOptions& options, const Geometry& geometry,
                                                   bool is_gpu) {
  if (options.method != Method::kAuto && options.method != Method::kMultigrid) return {};
  const MultigridOptions& stated = options.multigrid;
  auto levels = plan_levels(stated, geometry, is_gpu);
  const bool has_choices = stated.level_count || !stated.blocks.empty() || !stated.vector_counts.empty();
  if (!levels && (options.method == Method::kMultigrid || has_choices)) throw UsageError(levels.error());
  // The multigrid kernels have not run on a GPU, so there they must be requested.
  if (options.method == Method::kAuto && (stated.batch_size == 0 || is_gpu)) return {};
  return std::move(levels).value_or(std::vector<MultigridLevel>{});
}

MethodSelector::MethodSelector(WilsonMatrix& matrix, SolverOptions options, TransportKind transport,
                               Callbacks callbacks)
    : matrix_(matrix),
      options_(std::move(options)),
      transport_(transport),
      callbacks_(std::move(callbacks)),
      levels_(plan_selectable_levels(options_, matrix.get_lattice().get_geometry(), matrix.get_context().is_gpu())),
      multigrid_batch_size_(options_.multigrid.batch_size) {}

void MethodSelector::set_mass(const QuarkMass& mass) {
  if (mass == matrix_.get_parameters().get_mass()) return;
  callbacks_.release_operators();
  matrix_.set_mass(mass);
}

SolverParameters MethodSelector::resolve(Method method, int batch_size) const {
  SolverOptions options = options_;
  options.method = method;
  SolverParameters parameters = resolve_parameters(options, matrix_.get_lattice(), transport_, batch_size,
                                                   matrix_.get_gauge().measure_observables().is_compressible);
  if (method != Method::kMultigrid) return parameters;
  parameters.levels = levels_;
  if (multigrid_) parameters.sloppy = multigrid_->get_format();
  return parameters;
}

int MethodSelector::select_multigrid_batch_size(int rhs_count) {
  if (options_.multigrid.batch_size) return *options_.multigrid.batch_size;
  if (!multigrid_batch_size_) {
    callbacks_.release_operators();
    multigrid_batch_size_ = callbacks_.fit_multigrid_batch(options_.batch_size.value_or(kSpinColours));
  }
  if (options_.batch_size || multigrid_batch_size_ == 0) return *multigrid_batch_size_;
  return select_batch_size(rhs_count, *multigrid_batch_size_);
}

std::vector<QuarkMass> MethodSelector::list_masses(const QuarkMass& mass) const {
  const Workload& workload = options_.workload;
  std::set<QuarkMass> distinct{mass};
  for (std::size_t i = 0; i < workload.kappas.size(); ++i)
    distinct.insert({workload.kappas[i], workload.mus.empty() ? mass.mu : workload.mus[i]});
  std::vector<QuarkMass> masses(distinct.begin(), distinct.end());
  std::ranges::sort(masses, {}, [](const QuarkMass& m) { return std::tuple(-m.kappa, std::abs(m.mu), m.mu); });
  return masses;
}

std::optional<MethodSelector::Prediction> MethodSelector::run_trial(Method method, double max_cost,
                                                                    const ProgressCallback& on_progress) {
  constexpr double kStepCost = CostModel::kCostPerTrialIteration;
  const SolverParameters parameters = resolve(method, 1);
  SchurOperator schur(matrix_, parameters.stored, 1);
  Field b(schur.get_descriptor());
  Field x(schur.get_descriptor());
  fill_gaussian_noise(b, kTestVectorSeed, 0, 1);
  StoppingCriterion criterion =
      StoppingCriterion::make_residual(CostModel::kTrialTolerance, 1 + static_cast<int>(max_cost / kStepCost));
  criterion.on_progress = [&](double /*fraction*/) { return !on_progress || on_progress(0); };
  const SolveReport report =
      MixedPrecisionSolver(schur, {make_krylov_methods(matrix_, parameters)[0]}).solve(x, b, criterion);
  if (report.is_cancelled()) return std::nullopt;
  return Prediction{method, report.is_converged() ? kStepCost * report.rhs[0].iterations : HUGE_VAL, max_cost};
}

std::optional<MethodSelector::Prediction> MethodSelector::predict_krylov(const QuarkMass& mass, double max_cost,
                                                                         const ProgressCallback& on_progress) {
  if (const auto known = predictions_.find(mass);
      known != predictions_.end() && (std::isfinite(known->second.cost) || known->second.max_cost >= max_cost))
    return known->second;
  callbacks_.release_operators();
  set_mass(mass);
  std::optional<Prediction> best = run_trial(Method::kBicgstab, max_cost, on_progress);
  if (best && CostModel::can_cg_win(best->cost, max_cost)) {
    const std::optional<Prediction> cg = run_trial(Method::kCg, std::min(best->cost, max_cost), on_progress);
    if (!cg || cg->cost <= best->cost) best = cg;
  }
  if (best) predictions_.insert_or_assign(mass, *best);
  return best;
}

// Multigrid is selected for each mass on which it saves time, if these savings together exceed its set-up.
std::optional<Method> MethodSelector::select_method(const QuarkMass& mass, int rhs_count,
                                                    const ProgressCallback& on_progress) {
  constexpr double kMaxKrylovCost = 4000;  // beyond this, BiCGStab is likely to stagnate
  if (failed_masses_.contains(mass)) return Method::kCg;
  if (options_.method != Method::kAuto) return options_.method;
  const CostModel model(matrix_);
  const std::vector<QuarkMass> masses = list_masses(mass);
  const double total_count = get_total_rhs_count() * static_cast<double>(masses.size());
  if (!model.can_afford_trial(total_count)) return Method::kBicgstab;
  const auto select_krylov_method = [&] {
    return predict_krylov(mass, kMaxKrylovCost, on_progress).transform([](const Prediction& krylov) {
      return krylov.method;
    });
  };
  if (levels_.empty() || multigrid_batch_size_ == 0) return select_krylov_method();

  // Every solve takes iterations in proportion to the digits of the tolerance.
  const double solve_count = get_total_rhs_count() * std::log(options_.get_tolerance()) / std::log(1e-10);
  const double update_cost =
      masses.size() > 1 ? model.get_mass_update() * std::ceil(get_total_rhs_count() / kSpinColours) : 0;
  double remaining_setup = multigrid_ ? 0 : model.get_setup(total_count);
  std::optional<bool> saves_time;  // for `mass`
  for (const QuarkMass& other : masses) {
    if (saves_time && (remaining_setup <= 0 || !*saves_time)) break;
    const double break_even =
        model.get_multigrid_solve(HUGE_VAL) + (std::max(0.0, remaining_setup) + update_cost) / solve_count;
    const std::optional<Prediction> krylov = predict_krylov(other, std::min(break_even, kMaxKrylovCost), on_progress);
    if (!krylov) return std::nullopt;
    const double saving = solve_count * (krylov->cost - model.get_multigrid_solve(krylov->cost)) - update_cost;
    remaining_setup -= std::max(0.0, saving);
    if (other == mass) saves_time = saving > 0;
  }
  if (saves_time == true && remaining_setup <= 0 && select_multigrid_batch_size(rhs_count) > 0)
    return Method::kMultigrid;
  return select_krylov_method();
}

// At the lightest quark, whose test vectors serve the others too.
bool MethodSelector::set_up_multigrid(const QuarkMass& mass, int batch_size, const ProgressCallback& on_progress) {
  const std::vector<QuarkMass> masses = list_masses(mass);
  callbacks_.release_operators();
  set_mass(masses.front());
  if (!multigrid_) {
    multigrid_.emplace(matrix_, resolve(Method::kMultigrid, batch_size).sloppy, levels_,
                       select_setup_batch_size(batch_size, matrix_.get_context().is_gpu()));
  }
  return multigrid_->set_up(
      CostModel(matrix_).select_round_count(get_total_rhs_count() * static_cast<double>(masses.size())), on_progress);
}

SolverParameters MethodSelector::prepare(Method method, const QuarkMass& mass, int rhs_count) {
  set_mass(mass);
  int batch_size = options_.batch_size.value_or(
      select_batch_size(rhs_count, get_max_batch_size(method, matrix_.get_context().is_gpu())));
  if (multigrid_) batch_size = std::min(batch_size, select_multigrid_batch_size(rhs_count));  // it needs memory too
  return resolve(method, batch_size);
}

std::optional<SolverParameters> MethodSelector::prepare(const QuarkMass& mass, int rhs_count,
                                                        const ProgressCallback& on_progress) {
  setup_seconds_ = 0;
  requested_rhs_count_ += rhs_count;
  const std::optional<Method> method = select_method(mass, rhs_count, on_progress);
  if (!method) return std::nullopt;
  if (method != Method::kMultigrid) return prepare(*method, mass, rhs_count);

  const int batch_size = select_multigrid_batch_size(rhs_count);
  if (batch_size == 0) throw CollectiveError("multigrid does not fit in memory; use more ranks or another `method`");
  const std::int64_t start_ns = get_host_time_ns();
  const bool is_new = !multigrid_ || !multigrid_->is_set_up();
  if (is_new && !set_up_multigrid(mass, batch_size, on_progress)) return std::nullopt;
  set_mass(mass);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): set_up_multigrid has created it
  if (multigrid_->update_mass() || is_new) {
    matrix_.get_context().synchronize();
    setup_seconds_ = get_seconds_since(start_ns);
  }
  return resolve(Method::kMultigrid, batch_size);
}

void MethodSelector::record(const SolverParameters& parameters, const SolveReport& report) {
  if (parameters.method == Method::kMultigrid && report.final_method == Method::kCg && !report.is_cancelled())
    failed_masses_.insert(matrix_.get_parameters().get_mass());
}

}  // namespace invert
