#include "app/workflow/job.hpp"

#include "app/options/error_text.hpp"

namespace invert {
namespace {

api::MemoryRequest make_memory_request(const Options& options) {
  api::MemoryRequest request{
      .loads_files = std::holds_alternative<GaugeFiles>(options.origin),
      .solver = options.solver,
      .rhs_count = options.sources.front().rhs_count,
      .clones_gauge = options.gauge_fixing && std::holds_alternative<QuenchedChain>(options.origin),
      .fixes_gauge = options.gauge_fixing.has_value()};
  if (!options.kappas.empty()) {  // a twisted clover term needs the most memory
    const auto most_twisted = std::ranges::max_element(options.mus, {}, [](double mu) { return std::abs(mu); });
    request.wilson = options.get_wilson_parameters(most_twisted - options.mus.begin());
  }
  if (options.link_smearing && request.wilson) request.link_smearings.push_back(*options.link_smearing);
  if (options.source_link_smearing && options.uses_gaussian_smearing())
    request.link_smearings.push_back(*options.source_link_smearing);
  if (!options.output) return request;
  request.propagator_count = static_cast<int>(options.kappas.size());
  const auto count_sinks = [&](const Source& source) { return options.get_measurements(source).sinks.size(); };
  request.measurements = options.get_measurements(std::ranges::max(options.sources, {}, count_sinks));
  return request;
}

}  // namespace

Job::Job(const Options& job_options, const std::vector<Configuration>& job_configurations,
         const Decomposition& decomposition, const Communicator& job_ranks)
    : options(job_options),
      configurations(job_configurations),
      ranks(job_ranks),
      console(options, ranks),
      context(options.context),
      memory(api::plan_memory(context, decomposition, options.lattice, make_memory_request(options))),
      lattice(context, decomposition, options.lattice),
      geometry(decomposition.global, decomposition.local, lattice.get_origin(), decomposition.partition),
      shutdown(options.time_limit, options.output || options.save_gauge, ranks),
      results{.decomposition = decomposition,
              .target = get_target_name(context),
              .comm = to_string(options.lattice.transport),
              .batch_size = memory.batch_size,
              .placement = lattice.gather_placement(),
              .warnings = lattice.get_warnings(),
              .has_profile = options.profile,
              .wilson = options.wilson,
              .gauge_fixing = options.gauge_fixing,
              .link_smearing = options.link_smearing,
              .source_link_smearing = options.source_link_smearing} {
  if (options.output) store.emplace(*options.output, options, decomposition.global);
  std::ranges::transform(results.warnings, results.warnings.begin(), translate_parameter_names);
  console.print_job(results, context, memory);
}

ConfigurationResult& Job::get_result(std::size_t configuration) {
  const Configuration& entry = configurations[configuration];
  return results.configurations.try_emplace(configuration, ConfigurationResult{entry.name, entry.origin}).first->second;
}

void Job::restore_result(std::size_t configuration, std::size_t source, TaskRecord record) {
  ConfigurationResult& result = get_result(configuration);
  if (!result.gauge) result.gauge = record.gauge;
  if (!result.gauge_fixing) result.gauge_fixing = record.gauge_fixing;
  if (!result.smeared_plaquette) result.smeared_plaquette = record.smeared_plaquette;
  for (std::size_t mass = 0; mass < record.solves.size(); ++mass)
    result.solves[{mass, source}] = std::move(record.solves[mass]);
}

void Job::report_error(const std::string& message) {
  console.print_error(message);
  has_failed = true;
}

void Job::print_new_warnings() {
  for (std::string& warning : lattice.get_warnings()) {
    warning = translate_parameter_names(warning);
    if (!std::ranges::contains(results.warnings, warning)) console.print_note(results.warnings.emplace_back(warning));
  }
}

ProgressCallback Job::make_progress_callback(std::string activity, double offset, double width) {
  return [=, this, activity = std::move(activity)](double fraction) {
    console.get_progress().update(offset + width * fraction, activity);
    return shutdown.has_time_for(0);
  };
}

}  // namespace invert
