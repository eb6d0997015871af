#include "app/workflow/task_solver.hpp"

#include <fmt/format.h>

#include <numeric>

namespace invert {

void TaskSolver::release_solver() {
  solver_.reset();
  operator_links_.reset();
  source_links_.reset();
}

// Smears once per configuration, before its solver exists, as the memory estimate assumes.
void TaskSolver::prepare_smeared_links(ConfigurationResult& result) {
  const Options& options = job_.options;
  const auto smear = [&](const LinkSmearing& smearing) {
    return job_.run_timed(result.seconds.link_smearing, [&] { return gauge_.smear(smearing); });
  };
  if (options.link_smearing && !operator_links_) {
    const double plaquette = operator_links_.emplace(smear(*options.link_smearing)).measure_observables().plaquette;
    result.smeared_plaquette = plaquette;
    job_.console.print(fmt::format("  smeared plaquette {:.12f}", plaquette));
  }
  if (options.source_link_smearing && options.uses_gaussian_smearing() && !source_links_)
    source_links_ = smear(*options.source_link_smearing);
}

const api::Propagator* TaskSolver::allocate_propagator(std::size_t mass) {
  if (!job_.store) return nullptr;
  while (propagators_.size() < job_.options.kappas.size())
    propagators_.emplace_back(job_.lattice, std::ssize(propagators_) >= job_.memory.device_propagator_count);
  return &propagators_[mass];
}

PropagatorReport TaskSolver::solve_mass(const api::SourceField& source, std::size_t mass,
                                        const api::SolveOptions& solve_options) {
  const WilsonParameters wilson = job_.options.get_wilson_parameters(mass);
  SolverOptions solver_options = job_.options.solver;
  solver_options.batch_size = job_.memory.batch_size;
  if (!solver_options.multigrid.batch_size) solver_options.multigrid.batch_size = job_.memory.multigrid_batch_size;
  if (!solver_) solver_.emplace(operator_links_.value_or(gauge_), wilson, solver_options);
  solver_->set_kappa(wilson.kappa);
  solver_->set_mu(wilson.mu);
  if (job_.options.benchmark) return solver_->benchmark(source, *job_.options.benchmark);
  return solver_->solve(source, allocate_propagator(mass), solve_options);
}

TaskSolver::Result TaskSolver::solve_masses(ConfigurationResult& result, std::size_t source,
                                            std::span<const std::size_t> masses, bool refines_to_rounding) {
  const Options& options = job_.options;
  const api::SourceField field = job_.run_timed(result.seconds.sources, [&] {
    return api::SourceField(get_source_links(), options.sources[source], options.seed ^ result.gauge->checksum);
  });
  const double width = 1 / static_cast<double>(options.kappas.size());
  Result status;
  for (const std::size_t mass : masses) {
    const std::string label =
        fmt::format("{}, kappa {:.10g}{}", result.name, options.kappas[mass], describe_twist(options.mus[mass]));
    const api::SolveOptions solve_options{job_.make_progress_callback(label, width * static_cast<double>(mass), width),
                                          refines_to_rounding};
    PropagatorReport report =
        job_.run_timed(result.seconds.setup, [&] { return solve_mass(field, mass, solve_options); });
    result.seconds.setup -= report.timings[job_.ranks.get_rank()].total_seconds + report.solve.setup_seconds;
    if (report.solve.is_cancelled()) break;
    const SolveResult& solve = result.solves[{mass, source}] =
        make_solve_result(options, job_.geometry.get_global_extent(), mass, options.sources[source],
                          // NOLINTNEXTLINE(bugprone-unchecked-optional-access): solve_mass has created solver_
                          solver_->get_parameters(), std::move(report));
    job_.print_new_warnings();
    job_.console.print_solve(solve, job_.results.placement);
    if (solve.status != ResultStatus::kFailed) continue;
    status = std::unexpected(fmt::format("{}, source {}: {}", label, solve.source, solve.describe_failure()));
    job_.report_error(status.error());
  }
  return status;
}

// A write error would recur for every task, so it is rethrown as a kind that ends the job.
void TaskSolver::store_result(std::size_t configuration, std::size_t source, Contractions contractions) {
  ConfigurationResult& result = job_.get_result(configuration);
  if (!job_.store || !result.gauge) throw std::logic_error("storing a result needs --output and a loaded gauge field");
  TaskRecord record{job_.store->get_parameters(), *result.gauge, {}, result.smeared_plaquette, result.gauge_fixing};
  for (std::size_t mass = 0; mass < propagators_.size(); ++mass)
    record.solves.push_back(result.solves.at({mass, source}));
  const auto propagators = std::span(propagators_).first(job_.options.save_propagator ? propagators_.size() : 0);
  try {
    job_.console.print_saved(job_.run_timed(result.seconds.output, [&] {
      return job_.store->store(job_.configurations[configuration], job_.options.sources[source], record,
                               std::move(contractions), propagators, job_.geometry, job_.ranks);
    }));
  } catch (const CollectiveError& error) {
    throw std::runtime_error(error.what());
  }
  job_.shutdown.record_written_file();
}

TaskSolver::Result TaskSolver::compute(std::size_t configuration, std::size_t source) {
  const Options& options = job_.options;
  ConfigurationResult& result = job_.get_result(configuration);
  prepare_smeared_links(result);
  const Measurements measurements = options.get_measurements(options.sources[source]);
  const auto contract_propagators = [&] {
    return api::contract(get_source_links(), propagators_, options.sources[source], measurements,
                         options.get_time_boundary() == TimeBoundary::kAntiperiodic);
  };
  std::vector<std::size_t> masses(options.kappas.size());
  std::ranges::iota(masses, 0);
  Result status = solve_masses(result, source, masses, false);
  if (!status || job_.shutdown.is_stopped() || !job_.store) return status;
  Contractions contractions = job_.run_timed(result.seconds.correlators, contract_propagators);
  std::erase_if(masses, [&](std::size_t mass) {
    const PropagatorReport& report = result.solves.at({mass, source}).report;
    return job_.ranks.all(!contractions.has_suppressed_pion(mass, measurements.sinks, report.relative_error));
  });
  if (!masses.empty()) {
    job_.console.print(
        "\n  the pion at a requested momentum is near the solver's error; solving again to double precision");
    status = solve_masses(result, source, masses, true);
    if (!status || job_.shutdown.is_stopped()) return status;
    contractions = job_.run_timed(result.seconds.correlators, contract_propagators);
  }
  store_result(configuration, source, std::move(contractions));
  return status;
}

}  // namespace invert
