#include "app/report/results.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace invert {
namespace {

// Per even site and CG iteration, as QUDA counts them: four dslashes of 1320 and the vector updates, and four clover
// terms.
constexpr double kDslashFlops = 1320;
constexpr double kWilsonFlops = 5664;
constexpr double kCloverFlops = 4 * 504;

std::string describe_status(SolveStatus status, Precision precision) {
  switch (status) {
    case SolveStatus::kMaxIterations:
      return "the iteration limit (--niter) was reached";
    case SolveStatus::kUnderflow:
      return "the correlator falls below 1e-270 there, which double precision cannot resolve";
    case SolveStatus::kSingular:
      return fmt::format("the operator is singular to {} precision", to_string(precision));
    default:
      return fmt::format("the solver stalled, since rounding in {} precision does not allow this --tol",
                         to_string(precision));
  }
}

}  // namespace

std::vector<double> SolveResult::compute_level_seconds() const {
  std::vector<double> seconds = report.solve.level_seconds;
  seconds.insert(seconds.begin(), report.get_slowest_rank().total_seconds);
  seconds.resize(parameters.levels.size());
  for (std::size_t level = 0; level + 1 < seconds.size(); ++level)
    seconds[level] = std::max(0.0, seconds[level] - seconds[level + 1]);
  return seconds;
}

std::string SolveResult::describe_failure() const {
  const auto& all_rhs = report.solve.rhs;
  const auto failed = [](const RhsReport& rhs) { return rhs.status != SolveStatus::kConverged; };
  const auto first = std::ranges::find_if(all_rhs, failed);
  const std::string symptom = first->true_residual <= parameters.tolerance
                                  ? "inaccurate time slices far from the source"
                                  : fmt::format("residual {:.2e} > {}", first->true_residual, parameters.tolerance);
  return fmt::format("{} of {} columns did not converge; column {} has {} after {} iterations: {}",
                     std::ranges::count_if(all_rhs, failed), all_rhs.size(), first - all_rhs.begin(), symptom,
                     first->iterations, describe_status(first->status, parameters.precise.precision));
}

std::string describe_twist(double mu) { return mu != 0 ? fmt::format(", mu {:.10g}", mu) : ""; }

SolveResult make_solve_result(const Options& options, const Coord& lattice, std::size_t mass, const Source& source,
                              const SolverParameters& parameters, PropagatorReport report) {
  for (RhsReport& rhs : report.solve.rhs) rhs = {rhs.status, rhs.iterations, rhs.true_residual};
  const double flops =
      (options.is_dslash_only() ? kDslashFlops : kWilsonFlops + (options.wilson.has_clover_term() ? kCloverFlops : 0)) *
      static_cast<double>(compute_volume(lattice)) / 2 * static_cast<double>(report.get_total_iterations());
  std::optional<double> gflops;
  if (parameters.method != Method::kMultigrid) gflops = 1e-9 * flops / report.get_slowest_rank().total_seconds;
  const ResultStatus status = options.benchmark
                                  ? ResultStatus::kBenchmark
                                  : (report.solve.is_converged() ? ResultStatus::kConverged : ResultStatus::kFailed);
  return {options.kappas[mass],
          options.mus[mass],
          options.wilson.csw,
          to_string(source),
          status,
          parameters,
          std::move(report),
          gflops};
}

}  // namespace invert
