#include "app/report/console.hpp"

#include <fmt/ranges.h>

#include <cstdio>

#include "app/options/action_flags.hpp"
#include "app/report/profile.hpp"
#include "comms/text.hpp"

namespace invert {
namespace {

std::string describe_halo_directions(int partition) {
  std::string axes;
  for (int mu = 0; mu < kDims; ++mu) {
    if ((partition >> mu & 1) != 0) axes += get_axis_name(mu);
  }
  return axes.empty() ? "no halos" : "halos in " + axes;
}

std::string describe_link_format(LinkFormat format) {
  return fmt::format("{} with {}-real links", to_string(format.precision), format.reals);
}

const char* get_method_name(Method method) {
  switch (method) {
    case Method::kCg:
      return "CG";
    case Method::kBicgstab:
      return "BiCGStab";
    case Method::kMultigrid:
      return "multigrid";
    default:
      return to_string(method);
  }
}

std::string describe_batch_size(int batch_size) {
  return fmt::format("{} column{} at a time", batch_size, batch_size == 1 ? "" : "s");
}

std::string describe_level(const MultigridLevel& level) {
  std::string text = format_extent(level.extent);
  if (level.vector_count > 0)
    text += fmt::format(", aggregates of {} with {} test vectors", format_extent(level.block), level.vector_count);
  if (level.is_replicated) text += ", replicated on every rank";
  if (level.is_dense)
    text += fmt::format(", dense inverse of {} unknowns", compute_volume(level.extent) * level.component_count);
  return text;
}

// Such as "level 0 62%, level 1 30%, level 2 8%".
std::string describe_level_shares(const SolveResult& solve) {
  std::vector<std::string> shares;
  for (const double seconds : solve.compute_level_seconds()) {
    shares.push_back(
        fmt::format("level {} {:.0f}%", shares.size(), 100 * seconds / solve.report.get_slowest_rank().total_seconds));
  }
  return fmt::format("{}", fmt::join(shares, ", "));
}

// Such as "; shared memory to +x 1 -x 1; MPI messages to +t 2 -t 6".
std::string describe_data_paths(const api::RankPlacement& rank) {
  std::map<std::string, std::string> faces_by_path;
  for (int face = 0; face < kFaces; ++face) {
    if (rank.data_paths[face].empty()) continue;
    faces_by_path[rank.data_paths[face]] += fmt::format(" {}{} {}", get_face_sign(face) > 0 ? '+' : '-',
                                                        get_axis_name(get_face_dimension(face)), rank.neighbours[face]);
  }
  std::string text;
  for (const auto& [data_path, faces] : faces_by_path) text += fmt::format("; {} to{}", data_path, faces);
  return text;
}

std::string format_counters(const MessageCounters& counters) {
  return fmt::format("{:10}  {:14}  {:10.3f}", counters.count, counters.bytes,
                     1e-6 * static_cast<double>(counters.wait_ns));
}

}  // namespace

void Console::print(const std::string& text, Verbosity min_verbosity) const {
  if (!is_root_ || options_.verbosity < min_verbosity) return;
  progress_.erase();
  print_line(text);
}

void Console::print_error(const std::string& message) const {
  progress_.erase();
  if (is_root_) print_line("invert: " + message, stderr);
}

void Console::print_lattice(const Decomposition& decomposition) const {
  print(fmt::format("lattice    {} on the grid {}, {} per rank, {}", format_extent(decomposition.global),
                    format_extent(decomposition.grid), format_extent(decomposition.local),
                    describe_halo_directions(decomposition.partition)));
}

void Console::print_job(const RunResult& run, const api::Context& context, const api::MemoryPlan& memory) const {
  print_lattice(run.decomposition);
  print(fmt::format("target     {}: {}; comm {}", run.target, context.describe_processor(), run.comm));
  print(fmt::format(
      "memory     at most {} per rank{}", format_size(memory.device_bytes),
      context.is_gpu() ? fmt::format(" on the GPU, and {} on its host", format_size(memory.host_bytes)) : ""));
  if (const std::size_t host_count = options_.kappas.size() - memory.device_propagator_count;
      options_.output && host_count > 0) {
    print(fmt::format("           {} of {} propagators are kept in host memory", host_count, options_.kappas.size()));
  }
  print_placement(run.placement);
  for (const std::string& warning : run.warnings) print_note(warning);
  for (const std::string& note : options_.notes) print_note(note);
  if (options_.kappas.empty()) return;
  print(fmt::format("operator   {}, {} in time, {} normalisation",
                    options_.wilson.has_clover_term()
                        ? fmt::format("Wilson-clover with csw {}, computed from the links", options_.wilson.csw)
                        : "Wilson",
                    options_.get_time_boundary() == TimeBoundary::kAntiperiodic
                        ? "antiperiodic"
                        : to_string(options_.get_time_boundary()),
                    options_.get_normalisation_name()));
  if (const auto settings = list_action_settings(options_); !settings.empty())
    print(fmt::format("           {}", fmt::join(settings, ", ")));
  if (options_.link_smearing) print("links      " + to_string(*options_.link_smearing) + " for the operator");
  if (options_.source_link_smearing)
    print("links      " + to_string(*options_.source_link_smearing) + " for Gaussian sources and sinks");
  print_solver(memory);
}

void Console::print_solver(const api::MemoryPlan& memory) const {
  const SolverOptions& solver = options_.solver;
  const bool is_auto = solver.method == Method::kAuto;
  const bool allows_multigrid = solver.multigrid.batch_size != 0;
  const bool has_multigrid = allows_multigrid && memory.multigrid_batch_size > 0;
  const char* candidates =
      has_multigrid ? "BiCGStab, CG or multigrid, selected for each mass," : "BiCGStab or CG, selected for each mass,";
  print(fmt::format("solver     even-odd {} to a true |b - M x| / |b| <= {} on all sites, {}",
                    is_auto ? candidates : get_method_name(solver.method), solver.get_tolerance(),
                    describe_batch_size(memory.batch_size)));
  if (!allows_multigrid) return;
  if (!has_multigrid)
    return print(
        "multigrid  not available: the lattice is too small to coarsen, the levels do not fit in memory, or a GPU "
        "needs "
        "--inv-type mg");
  print(fmt::format("multigrid  {} levels, which fit in memory with {}", memory.levels.size(),
                    describe_batch_size(memory.multigrid_batch_size)));
  for (int index = 0; const MultigridLevel& level : memory.levels)
    print(fmt::format("  level {}  {}", index++, describe_level(level)));
}

void Console::print_method(const SolveResult& solve) const {
  const SolveReport& report = solve.report.solve;
  const char* name = get_method_name(solve.parameters.method);
  std::string text = fmt::format("    method {}{}, {}", name, options_.solver.method == Method::kAuto ? " (auto)" : "",
                                 describe_batch_size(solve.parameters.batch_size));
  if (solve.is_multigrid())
    text += report.setup_seconds > 0 ? fmt::format("; set-up in {:.4g} s", report.setup_seconds) : "; set-up reused";
  print(text);
  if (report.final_method != solve.parameters.method)
    print(fmt::format("    {} stalled and fell back to {}", name, get_method_name(report.final_method)));
}

void Console::print_placement(const std::vector<api::RankPlacement>& placement) const {
  constexpr std::size_t kMaxSummaryRankCount = 16;
  const Verbosity min_verbosity = placement.size() > kMaxSummaryRankCount ? Verbosity::kVerbose : Verbosity::kSummarize;
  for (int index = 0; const api::RankPlacement& rank : placement) {
    print(fmt::format("rank {:<5} at {} on {}, CPUs {}, NUMA {}: {}{}", index++, format_site(rank.position), rank.host,
                      rank.cpus, rank.numa_nodes, rank.processor, describe_data_paths(rank)),
          min_verbosity);
  }
}

void Console::print_configuration(const ConfigurationResult& configuration) const {
  print(fmt::format("\nconfiguration {}: {}", configuration.name, configuration.origin));
}

void Console::print_gauge(const LoadedGauge& gauge) const {
  if (gauge.held_antiperiodic_sign) {
    print(
        "  the file holds the antiperiodic sign in its last time links; it was taken out, and --fermion-t-boundary "
        "applies");
  }
  if (gauge.observables.is_open) print("  open boundaries: the time links of the last slice are zero");
  print(fmt::format("  plaquette {:.12f}, link trace {:.12f}{}", gauge.observables.plaquette,
                    gauge.observables.link_trace, gauge.format.empty() ? "" : ", format " + gauge.format));
  for (const std::string& note : gauge.notes) print("  note: " + note);
}

void Console::print_timing(const SolveResult& solve, Verbosity detail) const {
  const PropagatorReport& report = solve.report;
  const char* step_name = options_.is_dslash_only() ? "hop" : "iteration";
  const RankTimings& timings = report.get_slowest_rank();
  print(fmt::format("    {} {}s in {:.4g} s{}{}", report.get_total_iterations(), step_name, timings.total_seconds,
                    solve.gflops ? fmt::format(", {:.1f} Gflop/s", *solve.gflops) : "",
                    timings.statistics.get_halo_bytes() > 0
                        ? fmt::format(", halos {:.3g} GB/s per rank in both directions", compute_halo_bandwidth(report))
                        : ""));
  if (solve.is_multigrid()) print("    share of the time: " + describe_level_shares(solve));
  print(fmt::format("    {:.2f} us per {} and column: calc {:.2f}, comm {:.2f}, allreduce {:.2f}",
                    solve.to_us_per_iteration(timings.total_seconds), step_name,
                    solve.to_us_per_iteration(timings.get_compute_seconds()),
                    solve.to_us_per_iteration(timings.get_halo_seconds()),
                    solve.to_us_per_iteration(timings.get_allreduce_seconds())),
        detail);
  if (report.timings.size() == 1) return;
  print("    over ranks         min      median         max", detail);
  for (const auto& [name, slowest, distribution] : split_time(report)) {
    print(fmt::format("    {:10}{:12.2f}{:12.2f}{:12.2f}", name, solve.to_us_per_iteration(distribution.min),
                      solve.to_us_per_iteration(distribution.median), solve.to_us_per_iteration(distribution.max)),
          detail);
  }
}

void Console::print_profile(const PropagatorReport& report, const std::vector<api::RankPlacement>& placement) const {
  print(fmt::format("    {:16}{:>10}  {:>14}  {:>10}", "traffic", "count", "bytes", "wait, ms"));
  for (const PairTraffic& pair : list_pair_traffic(report, placement))
    print(fmt::format("    {:16}{}", fmt::format("{} -> {}", pair.rank, pair.peer), format_counters(pair.counters)));
  for (const CollectiveTraffic& sum : list_collective_traffic(report))
    print(fmt::format("    {:16}{}", sum.name, format_counters(sum.counters)));
}

void Console::print_stage_seconds(const StageSeconds& seconds) const {
  std::string text = "  seconds besides the solves:";
  for (const auto& [stage, time] : seconds.list_named()) text += fmt::format(" {} {:.3f}", stage, time);
  print(text, Verbosity::kVerbose);
}

void Console::print_comm_benchmark(const CommBenchmarkResult& comm_benchmark) const {
  print("\n              bytes          us");
  for (const CommBenchmarkPoint& point : comm_benchmark.exchanges)
    print(fmt::format("exchange {:10}  {:10.2f}", point.bytes, 1e6 * point.seconds));
  for (const CommBenchmarkPoint& point : comm_benchmark.sums)
    print(fmt::format("sum      {:10}  {:10.2f}", point.bytes, 1e6 * point.seconds));
}

void Console::print_columns(const SolveReport& report) const {
  const auto [min, max] = std::ranges::minmax_element(report.rhs, {}, &RhsReport::iterations);
  // A NaN must not be hidden by the maximum.
  const auto worst = std::ranges::max_element(report.rhs, {}, [](const RhsReport& rhs) {
    return std::isnan(rhs.true_residual) ? HUGE_VAL : rhs.true_residual;
  });
  print(fmt::format("    {} to {} iterations per column, true residual at most {:.3e}", min->iterations,
                    max->iterations, worst->true_residual));
  const Verbosity table = report.is_converged() ? Verbosity::kVerbose : Verbosity::kSummarize;
  print("    column  iterations  true residual", table);
  for (int index = 0; const RhsReport& rhs : report.rhs) {
    print(fmt::format("    {:6}  {:10}  {:13.3e}{}", index++, rhs.iterations, rhs.true_residual,
                      rhs.status == SolveStatus::kConverged ? "" : "  failed"),
          table);
  }
}

void Console::print_solve(const SolveResult& solve, const std::vector<api::RankPlacement>& placement) const {
  const PropagatorReport& report = solve.report;
  print(fmt::format("\n  kappa {:.10g} (mass {:.10g}){}, source {}", solve.kappa, convert_kappa_to_mass(solve.kappa),
                    describe_twist(solve.mu), solve.source));
  print_method(solve);
  // Without --output, the timings and the pion are the only results.
  const Verbosity detail = options_.output ? Verbosity::kVerbose : Verbosity::kSummarize;
  print(fmt::format("    solution in {}, iterations in {}", describe_link_format(solve.parameters.precise),
                    describe_link_format(solve.parameters.sloppy)),
        detail);
  if (report.solve.final_precision != solve.parameters.sloppy.precision) {
    print(fmt::format("    the iterations stalled and moved up to {}", to_string(report.solve.final_precision)));
  }
  print(fmt::format("    {} reliable updates, {} time-slice refinements", report.solve.reliable_updates,
                    report.solve.refinement_count),
        Verbosity::kVerbose);
  if (solve.status != ResultStatus::kBenchmark) print_columns(report.solve);
  if (report.spectrum) {
    print(fmt::format("    condition number of the even-odd normal operator: about {:.4g}",
                      report.spectrum->get_condition_number()),
          detail);
  }
  print_timing(solve, detail);
  if (options_.profile) print_profile(report, placement);
  if (!report.pion.empty()) print("         t  pion correlator", detail);
  for (std::size_t t = 0; t < report.pion.size(); ++t)
    print(fmt::format("    {:6}  {:.12e}", t, report.pion[t]), detail);
}

}  // namespace invert
