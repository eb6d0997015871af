#include "app/report/json_report.hpp"

#include <nlohmann/json.hpp>

#include "app/options/link_smearing_flags.hpp"
#include "app/options/version.hpp"
#include "app/report/profile.hpp"
#include "comms/text.hpp"

namespace invert {
namespace {

using Json = nlohmann::ordered_json;

Json to_json_value(const MessageCounters& counters, Json json) {
  json.update({{"count", counters.count},
               {"bytes", counters.bytes},
               {"wait_seconds", 1e-9 * static_cast<double>(counters.wait_ns)}});
  return json;
}

Json make_profile_json(const PropagatorReport& report, const std::vector<api::RankPlacement>& placement) {
  Json json{{"pairs", Json::array()}};
  for (const PairTraffic& pair : list_pair_traffic(report, placement))
    json["pairs"].push_back(to_json_value(pair.counters, {{"rank", pair.rank}, {"peer", pair.peer}}));
  for (const CollectiveTraffic& sum : list_collective_traffic(report))
    json["collectives"].push_back(to_json_value(sum.counters, {{"name", sum.name}}));
  return json;
}

Json to_json_value(const api::RankPlacement& rank) {
  return {{"host", rank.host},
          {"position", rank.position},
          {"cpus", rank.cpus},
          {"numa_nodes", rank.numa_nodes},
          {"threads", rank.thread_count},
          {"processor", rank.processor},
          {"neighbours", rank.neighbours},
          {"routes", rank.data_paths}};
}

Json to_json_value(const std::vector<CommBenchmarkPoint>& points) {
  Json json = Json::array();
  for (const CommBenchmarkPoint& point : points) json.push_back({{"bytes", point.bytes}, {"us", 1e6 * point.seconds}});
  return json;
}

Json make_levels_json(const SolveResult& solve) {
  const std::vector<double> seconds = solve.compute_level_seconds();
  Json json = Json::array();
  for (std::size_t index = 0; const MultigridLevel& level : solve.parameters.levels) {
    Json entry{{"lattice", level.extent}};
    if (level.vector_count > 0) entry.update({{"block_size", level.block}, {"nvec", level.vector_count}});
    entry.update({{"replicated", level.is_replicated}, {"dense", level.is_dense}, {"seconds", seconds[index++]}});
    json.push_back(std::move(entry));
  }
  return json;
}

Json to_json_value(const SolveResult& solve, const RunResult& run) {
  constexpr std::array kStatusNames{"converged", "failed", "benchmark", "skipped"};
  const PropagatorReport& report = solve.report;
  Json json{{"kappa", solve.kappa},
            {"mu", solve.mu},
            {"csw", solve.csw},
            {"source", solve.source},
            {"status", kStatusNames[static_cast<int>(solve.status)]}};
  if (solve.status == ResultStatus::kFailed) json["error"] = solve.describe_failure();
  for (const RhsReport& rhs : report.solve.rhs) {
    json["iterations"].push_back(rhs.iterations);
    json["true_residual"].push_back(rhs.true_residual);
  }
  json["seconds"] = report.get_slowest_rank().total_seconds;
  if (!report.pion.empty()) json["pion"] = report.pion;
  for (const auto& [name, slowest, distribution] : split_time(report)) {
    json["us_per_iteration"][name] = solve.to_us_per_iteration(slowest);
    json["us_per_iteration_over_ranks"][name] = {{"min", solve.to_us_per_iteration(distribution.min)},
                                                 {"median", solve.to_us_per_iteration(distribution.median)},
                                                 {"max", solve.to_us_per_iteration(distribution.max)}};
  }
  if (solve.status == ResultStatus::kSkipped) return json;
  json["halo_gb_per_second"] = compute_halo_bandwidth(report);
  if (run.has_profile) json["profile"] = make_profile_json(report, run.placement);
  if (solve.gflops) json["gflops"] = *solve.gflops;
  if (report.spectrum) json["condition_number"] = report.spectrum->get_condition_number();
  json["reliable_updates"] = report.solve.reliable_updates;
  json["tail_refinements"] = report.solve.refinement_count;
  json["inv_type"] = to_string(report.solve.final_method);
  json["prec_sloppy"] = to_string(report.solve.final_precision);
  if (solve.parameters.batch_size != run.batch_size) json["nsrc_tile"] = solve.parameters.batch_size;
  if (solve.is_multigrid()) {
    json["setup_seconds"] = report.solve.setup_seconds;
    json["levels"] = make_levels_json(solve);
  }
  return json;
}

Json to_json_value(const ConfigurationResult& configuration, const RunResult& run) {
  Json json{{"name", configuration.name}, {"origin", configuration.origin}};
  if (const auto& gauge = configuration.gauge) {
    if (!gauge->format.empty()) json["format"] = gauge->format;
    json["plaquette"] = gauge->observables.plaquette;
    json["link_trace"] = gauge->observables.link_trace;
    json["held_antiperiodic_sign"] = gauge->held_antiperiodic_sign;
    json["gauge_checksum_ignored"] = gauge->is_checksum_ignored;
  }
  if (const auto& fixing = configuration.gauge_fixing) {
    json.update({{"gauge_fix_sweeps", fixing->sweep_count},
                 {"gauge_fix_divergence", fixing->divergence},
                 {"gauge_fix_link_trace", fixing->link_trace}});
  }
  if (configuration.smeared_plaquette) json["smeared_plaquette"] = *configuration.smeared_plaquette;
  if (configuration.error) json["error"] = *configuration.error;
  for (const auto& [stage, seconds] : configuration.seconds.list_named()) json["seconds"][stage] = seconds;
  json["solves"] = Json::array();
  for (const auto& [indices, solve] : configuration.solves) json["solves"].push_back(to_json_value(solve, run));
  return json;
}

Json to_json_value(const TransportCheck& check) {
  Json json{{"comm", to_string(check.transport)}, {"status", to_string(check.status)}};
  if (!check.reason.empty()) json["reason"] = check.reason;
  if (check.solve) json["iterations"] = check.solve->iterations;
  if (check.deviation) json["deviation"] = check.deviation->value;
  for (const ExchangeTiming& timing : check.exchanges) {
    json["exchanges"].push_back({{"direction", std::string{get_axis_name(timing.dimension)}},
                                 {"latency_us", 1e6 * timing.latency_seconds},
                                 {"gb_per_second", 1e-9 * timing.bytes_per_second}});
  }
  if (check.sum_seconds) json["sum_latency_us"] = 1e6 * *check.sum_seconds;
  for (const api::RankPlacement& rank : check.placement) json["placement"].push_back(to_json_value(rank));
  json["remarks"] = check.warnings;
  return json;
}

Json make_report_header(const Decomposition& decomposition) {
  return {{"version", get_version()},
          {"lattice", decomposition.global},
          {"gridsize", decomposition.grid},
          {"partition", decomposition.partition}};
}

std::string serialise_report(const Json& json) {
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string format_json_report(const RunResult& run) {
  Json json = make_report_header(run.decomposition);
  json.update({{"target", run.target},
               {"comm", run.comm},
               {"nsrc_tile", run.batch_size},
               {"fermion_t_boundary", to_string(run.wilson.time_boundary.value_or(TimeBoundary::kAntiperiodic))},
               {"anisotropy", run.wilson.anisotropy},
               {"nu", run.wilson.nu},
               {"clover_csw_t", run.wilson.get_csw_t()},
               {"theta", run.wilson.theta},
               {"boundary_cf", run.wilson.boundary_cf},
               {"gauge_fix", get_gauge_fixing_name(run.gauge_fixing)},
               {"link_smearing", format_link_smearing(run.link_smearing)},
               {"source_link_smearing", format_link_smearing(run.source_link_smearing)},
               {"configurations", Json::array()}});
  for (const auto& [index, configuration] : run.configurations)
    json["configurations"].push_back(to_json_value(configuration, run));
  for (const api::RankPlacement& rank : run.placement) json["placement"].push_back(to_json_value(rank));
  json["remarks"] = run.warnings;
  if (run.comm_benchmark)
    json["comm_sweep"] = {{"exchange", to_json_value(run.comm_benchmark->exchanges)},
                          {"sum", to_json_value(run.comm_benchmark->sums)}};
  return serialise_report(json);
}

std::string format_json_report(const SelfTestResult& result) {
  Json json = make_report_header(result.decomposition);
  if (result.target) json["target"] = *result.target;
  Json& self_test = json["self_test"];
  self_test["passed"] = result.has_passed();
  if (result.timeout_message) self_test["error"] = *result.timeout_message;
  if (result.reference) self_test["reference_iterations"] = result.reference->iterations;
  self_test["back_ends"] = Json::array();
  for (const TransportCheck& check : result.checks) self_test["back_ends"].push_back(to_json_value(check));
  return serialise_report(json);
}

}  // namespace invert
