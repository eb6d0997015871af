#include "app/workflow/task_group_runner.hpp"

#include <fmt/format.h>

#include "app/options/error_text.hpp"
#include "app/workflow/saved_gauge.hpp"
#include "app/workflow/time_boundary.hpp"

namespace invert {

// Returns false if a shutdown has cancelled the heatbath.
bool TaskGroupRunner::load_configuration(std::size_t configuration) {
  ConfigurationResult& result = job_.get_result(configuration);
  job_.console.print_configuration(result);
  solver_.release_solver();
  const auto loaded = job_.run_timed(result.seconds.gauge, [&] { return loader_.load(configuration); });
  if (!loaded) return false;
  result.gauge = loaded;
  job_.console.print_gauge(*loaded);
  check_time_boundary(job_.options, loaded->observables);
  if (job_.store)
    job_.ranks.run_on_root([&] { job_.store->check_gauge(job_.configurations[configuration], loaded->checksum); });
  return true;
}

// Returns false if a shutdown has cancelled it.
bool TaskGroupRunner::fix_gauge(std::size_t configuration) {
  const std::optional<GaugeFixing>& fixing = job_.options.gauge_fixing;
  if (!fixing) return true;
  ConfigurationResult& result = job_.get_result(configuration);
  const auto report = job_.run_timed(result.seconds.gauge_fixing, [&] { return loader_.fix_gauge(*fixing); });
  if (!report) return false;
  result.gauge_fixing = report;
  job_.console.print(fmt::format("  {} gauge after {} sweeps: divergence {:.2e}, {}link trace {:.12f}",
                                 to_string(fixing->kind), report->sweep_count, report->divergence,
                                 fixing->kind == GaugeFixing::kCoulomb ? "spatial " : "", report->link_trace));
  return true;
}

void TaskGroupRunner::save_configuration(std::size_t configuration) {
  const std::optional<std::string>& path = job_.configurations[configuration].save_path;
  if (!path) return;
  ConfigurationResult& result = job_.get_result(configuration);
  const bool is_new = job_.run_timed(result.seconds.output, [&] {
    return save_gauge(job_.configurations[configuration], loader_.get_gauge(), *result.gauge, job_.probe, job_.ranks);
  });
  if (!is_new) return job_.console.print(fmt::format("  {} holds this field already", *path));
  job_.console.print_saved(*path);
  job_.shutdown.record_written_file();
}

void TaskGroupRunner::check_configuration(std::size_t configuration) {
  try {
    load_configuration(configuration);
    const std::optional<std::string>& path = job_.configurations[configuration].save_path;
    if (path && job_.ranks.all(std::filesystem::exists(*path)) && fix_gauge(configuration))
      save_configuration(configuration);
  } catch (const CollectiveError& error) {
    job_.report_error(fmt::format("{}: {}", job_.configurations[configuration].name, describe_error(error)));
  }
}

// Another job may have finished the task since find_pending_tasks().
bool TaskGroupRunner::restore_if_stored(std::size_t configuration, std::size_t source) {
  if (!job_.store) return false;
  std::optional<TaskRecord> record;
  job_.ranks.run_on_root(
      [&] { record = job_.store->find(job_.configurations[configuration], job_.options.sources[source]); });
  if (job_.ranks.all(!record)) return false;
  job_.console.print(
      fmt::format("  source {}: skipped, since its result is there", to_string(job_.options.sources[source])));
  if (record) job_.restore_result(configuration, source, std::move(*record));
  return true;
}

// A write error is rethrown as a kind that ends the job.
void TaskGroupRunner::record_failure(const TaskGroup& group, std::size_t source, const std::string& message) {
  if (!job_.store || group.status == TaskStatus::kUnverified) return;
  try {
    job_.ranks.run_on_root([&] {
      job_.store->record_failure(job_.configurations[group.configuration], job_.options.sources[source], message);
    });
  } catch (const CollectiveError& error) {
    throw std::runtime_error(error.what());
  }
  if (group.status == TaskStatus::kPending) job_.shutdown.record_written_file();
}

// Returns false if a shutdown has prevented or cancelled the task.
bool TaskGroupRunner::run_task(const TaskGroup& group, std::size_t source) {
  constexpr double kTimeSafetyFactor = 1.1;
  const bool is_stored = restore_if_stored(group.configuration, source);
  if (!is_stored && !job_.options.kappas.empty()) {
    if (!job_.shutdown.has_time_for(kTimeSafetyFactor * max_task_seconds_)) return false;
    const std::int64_t start_ns = get_host_time_ns();
    if (const TaskSolver::Result result = solver_.compute(group.configuration, source); !result) {
      record_failure(group, source, result.error());
    } else if (job_.shutdown.is_stopped()) {
      return false;
    } else if (job_.store) {
      max_task_seconds_ = std::max(max_task_seconds_, get_seconds_since(start_ns));
    }
  }
  job_.console.get_progress().end_task(!is_stored);
  return true;
}

bool TaskGroupRunner::run_group(const TaskGroup& group, const TaskGroup* next) {
  if (!job_.shutdown.has_time_for(group.status == TaskStatus::kUnverified ? 0 : max_task_seconds_)) return false;
  ConfigurationResult& result = job_.get_result(group.configuration);
  auto source = group.sources.begin();
  try {
    if (!load_configuration(group.configuration)) return false;
    if (next != nullptr) loader_.prefetch(next->configuration);
    if (!fix_gauge(group.configuration)) return false;
    save_configuration(group.configuration);
    for (; source != group.sources.end(); ++source) {
      if (!run_task(group, *source)) return false;
    }
    job_.console.print_stage_seconds(result.seconds);
  } catch (const CollectiveError& error) {
    result.error = describe_error(error);
    const std::string message = fmt::format("{}: {}", result.name, *result.error);
    job_.report_error(message);
    for (; source != group.sources.end(); ++source) {
      record_failure(group, *source, message);
      job_.console.get_progress().end_task(false);
    }
  }
  return true;
}

}  // namespace invert
