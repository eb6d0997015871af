#include "api/solver.hpp"

#include <fmt/format.h>

#include "api/implementation.hpp"
#include "api/memory_plan.hpp"
#include "measure/propagator_solver.hpp"
#include "solver/defaults.hpp"
#include "solver/method_selector.hpp"

namespace invert::api {
namespace {

TimeSliceAccuracy get_accuracy(const SolveOptions& options) {
  return options.refines_to_rounding ? TimeSliceAccuracy::kRounding : TimeSliceAccuracy::kTolerance;
}

const char* describe_cause(SolveStatus status) {
  switch (status) {
    case SolveStatus::kMaxIterations:
      return "`max_iterations` was reached";
    case SolveStatus::kUnderflow:
      return "a time slice of the solution is too small for double precision";
    case SolveStatus::kSingular:
      return "the operator is singular to the working precision";
    case SolveStatus::kCancelled:
      return "the solve was cancelled";
    default:
      return "rounding in this `precision` does not allow the tolerance";
  }
}

}  // namespace

void check_parameters(const WilsonParameters& wilson) {
  if (!(wilson.kappa > 0 && std::isfinite(wilson.kappa)))
    throw UsageError(fmt::format("`kappa` is {}, but must be positive and finite", wilson.kappa));
  if (!std::isfinite(wilson.csw)) throw UsageError(fmt::format("`csw` is {}, but must be finite", wilson.csw));
}

std::string describe_failure(const SolveReport& report, const SolverParameters& parameters) {
  const auto has_failed = [](const RhsReport& rhs) { return rhs.status != SolveStatus::kConverged; };
  const auto first = std::ranges::find_if(report.rhs, has_failed);
  if (first == report.rhs.end()) return "";
  return fmt::format(
      "{} of {} right-hand sides did not converge; number {} has residual {:.2e} (tolerance {}{}) after {} "
      "iterations: {}",
      std::ranges::count_if(report.rhs, has_failed), report.rhs.size(), first - report.rhs.begin(),
      first->true_residual, parameters.tolerance,
      first->true_residual <= parameters.tolerance ? ", but inaccurate time slices" : "", first->iterations,
      describe_cause(first->status));
}

struct Solver::Implementation {
  // Brings the matrix up to date with the links.
  MethodSelector& prepare_selector() {
    const invert::GaugeField& field = get_links(gauge);
    if (selector && gauge_version == field.get_version()) return *selector;
    solver.reset();
    selector.reset();
    matrix.reset();
    const auto& lattice = Access::get(gauge.get_lattice());
    const auto fit_batch = [this, &lattice](int rhs_count) {
      return fit_multigrid_batch(lattice.owner, lattice.decomposition, lattice.options,
                                 {.loads_files = true, .wilson = wilson, .solver = options, .rhs_count = rhs_count});
    };
    matrix = std::make_unique<WilsonMatrix>(field, wilson);
    selector = std::make_unique<MethodSelector>(*matrix, options, lattice.options.transport,
                                                MethodSelector::Callbacks{[this] { solver.reset(); }, fit_batch});
    gauge_version = field.get_version();
    return *selector;
  }

  void set_parameters(SolverParameters selected) {
    if (selected != parameters) solver.reset();
    parameters = std::move(selected);
  }

  // Leaves any multigrid out.
  void prepare_krylov_method(Method default_method, int rhs_count) {
    const bool is_krylov = options.method == Method::kCg || options.method == Method::kBicgstab;
    set_parameters(
        prepare_selector().prepare(is_krylov ? options.method : default_method, wilson.get_mass(), rhs_count));
  }

  PropagatorSolver& get_solver() {
    if (!solver) solver = std::make_unique<PropagatorSolver>(*matrix, parameters, selector->get_multigrid());
    return *solver;
  }

  // A set-up counts as the first half of the progress.
  PropagatorReport solve(int rhs_count, const ProgressCallback& on_progress,
                         const std::function<PropagatorReport(PropagatorSolver&, const ProgressCallback&)>& run) {
    double start = 0;
    const auto report_progress = [&](double fraction) { return !on_progress || on_progress(fraction); };
    std::optional<SolverParameters> selected =
        prepare_selector().prepare(wilson.get_mass(), rhs_count, [&](double fraction) {
          if (fraction > 0) start = 0.5;
          return report_progress(start * fraction);
        });
    if (!selected) {
      return {
          .solve = {.rhs = std::vector<RhsReport>(rhs_count, {.status = SolveStatus::kCancelled, .true_residual = 1})},
          .timings = std::vector<RankTimings>(matrix->get_context().get_ranks().size())};
    }
    set_parameters(*std::move(selected));
    PropagatorReport report =
        run(get_solver(), [&](double fraction) { return report_progress(start + (1 - start) * fraction); });
    report.solve.setup_seconds += selector->get_setup_seconds();
    selector->record(parameters, report.solve);
    return report;
  }

  const invert::SourceField& get_field(const SourceField& source) const {
    if (!is_same_lattice(Access::get(source).owner, gauge.get_lattice()))
      throw UsageError("`source` must be on the lattice of the solver");
    return Access::get(source).field;
  }

  GaugeField gauge;
  WilsonParameters wilson;
  SolverOptions options;
  SolverParameters parameters;
  std::uint64_t gauge_version = 0;
  std::unique_ptr<WilsonMatrix> matrix;
  std::unique_ptr<MethodSelector> selector;
  std::unique_ptr<PropagatorSolver> solver;
};

Solver::Solver(const GaugeField& gauge, const WilsonParameters& wilson, const SolverOptions& options)
    : implementation_(std::make_shared<Implementation>(gauge, wilson, options)) {
  check_parameters(wilson);
  check_options(options);
  implementation_->prepare_krylov_method(Method::kBicgstab, kPropagatorRhsCount);
}

const SolverParameters& Solver::get_parameters() const { return implementation_->parameters; }

void Solver::set_kappa(double kappa) {
  check_parameters({kappa});
  implementation_->wilson.kappa = kappa;
}

void Solver::set_mu(double mu) {
  if (!std::isfinite(mu)) throw UsageError(fmt::format("`mu` is {}, but must be finite", mu));
  implementation_->wilson.mu = mu;
}

SolveReport Solver::solve(std::span<const std::complex<double>> source, std::span<std::complex<double>> solution,
                          const SolveOptions& options) {
  const Lattice& lattice = implementation_->gauge.get_lattice();
  const std::size_t rhs_size = kSpinColours * compute_volume(lattice.get_decomposition().local);
  const double max_size = Access::get(lattice).context.get_ranks().max(static_cast<double>(source.size()));
  require(
      lattice,
      !source.empty() && source.size() % rhs_size == 0 && solution.size() == source.size() &&
          static_cast<double>(source.size()) == max_size,
      fmt::format("`source` and `solution` must have the same size on all ranks, a positive multiple of {}", rhs_size));
  const auto run = [&](PropagatorSolver& solver, const ProgressCallback& on_progress) {
    return solver.solve(source, solution, on_progress, get_accuracy(options));
  };
  return implementation_->solve(static_cast<int>(source.size() / rhs_size), options.on_progress, run).solve;
}

PropagatorReport Solver::solve(const SpinorField& source, const SpinorField& solution, const SolveOptions& options) {
  const Lattice& lattice = implementation_->gauge.get_lattice();
  const TimeSlicePropagator& b = get_slices(source, lattice, "source");
  const TimeSlicePropagator& x = get_slices(solution, lattice, b.get_rhs_count(), "solution");
  return implementation_->solve(b.get_rhs_count(), options.on_progress,
                                [&](PropagatorSolver& solver, const ProgressCallback& on_progress) {
                                  return solver.solve(invert::SourceField(b), &x, on_progress, get_accuracy(options));
                                });
}

PropagatorReport Solver::solve(const SourceField& source, const Propagator* propagator, const SolveOptions& options) {
  const invert::SourceField& field = implementation_->get_field(source);
  const int rhs_count = field.get_source().rhs_count;
  if (propagator != nullptr &&
      (rhs_count != kPropagatorRhsCount || !is_same_lattice(Access::get(*propagator).owner, Access::get(source).owner)))
    throw UsageError("`propagator` needs a source with 12 right-hand sides on the same lattice");
  return implementation_->solve(
      rhs_count, options.on_progress, [&](PropagatorSolver& solver, const ProgressCallback& on_progress) {
        return solver.solve(field, propagator != nullptr ? &Access::get(*propagator).slices : nullptr, on_progress,
                            get_accuracy(options));
      });
}

PropagatorReport Solver::benchmark(const SourceField& source, const BenchmarkOptions& options) {
  Implementation& own = *implementation_;
  const invert::SourceField& field = own.get_field(source);
  const int rhs_count = field.get_source().rhs_count;
  if (options.iterations < 1)
    throw UsageError(fmt::format("`iterations` is {}, but must be positive", options.iterations));
  if (own.options.method == Method::kMultigrid)
    throw UsageError("a benchmark of fixed iterations cannot have the `method` mg");
  own.prepare_krylov_method(Method::kCg, rhs_count);
  if (!options.is_bare()) return own.get_solver().benchmark(field, options.iterations);
  return benchmark_dslash(*own.matrix, own.parameters, rhs_count, options.iterations, options.stages,
                          options.dslash_only);
}

}  // namespace invert::api
