#include "app/workflow/run.hpp"

#include <fmt/format.h>

#include "app/options/error_text.hpp"
#include "app/options/values.hpp"
#include "app/report/json_report.hpp"
#include "app/report/report_file.hpp"
#include "app/self_test/self_test.hpp"
#include "app/workflow/preflight.hpp"
#include "app/workflow/task_group_runner.hpp"
#include "app/workflow/time_boundary.hpp"
#include "comms/mpi_library.hpp"
#include "comms/text.hpp"

namespace invert {
namespace {

// Rewrites --report after each task group, in at most 1% of the run time, so that a killed job leaves a report.
class ReportWriter {
 public:
  void update(const Job& job, bool is_final) {
    job.ranks.run_on_root([&] {
      const std::int64_t start_ns = get_host_time_ns();
      if (!job.options.report || (start_ns < next_write_ns_ && !is_final)) return;
      if (!file_) file_.emplace(*job.options.report);
      if (is_final || !file_->is_stream()) file_->write(format_json_report(job.results));
      next_write_ns_ = start_ns + 100 * (get_host_time_ns() - start_ns);
    });
  }

 private:
  std::optional<ReportFile> file_;
  std::int64_t next_write_ns_ = 0;
};

void check_disk_space(Job& job, const std::vector<TaskGroup>& groups) {
  const Options& options = job.options;
  const Coord& lattice = job.geometry.get_global_extent();
  double result_bytes = 0;
  double gauge_bytes = 0;
  for (const TaskGroup& group : groups) {
    const std::optional<std::string>& save_path = job.configurations[group.configuration].save_path;
    if (save_path && !std::filesystem::exists(*save_path))
      gauge_bytes += static_cast<double>(compute_volume(lattice)) * kDims * kFullLink * sizeof(double);
    if (group.status == TaskStatus::kUnverified) continue;
    for (const std::size_t source : group.sources)
      result_bytes += estimate_result_bytes(options, lattice, options.sources[source]);
  }
  const auto check_path = [&](const std::string& path, double required) {
    const double free = job.ranks.min(query_free_disk_bytes(path));
    job.console.print(
        fmt::format("disk       {} for {}, where {} is free", format_size(required), path, format_size(free)));
    if (!job.ranks.all(required <= free)) job.report_error(fmt::format("insufficient disk space for {}", path));
  };
  if (options.output) check_path(*options.output, result_bytes);
  if (options.save_gauge) check_path(*options.save_gauge, gauge_bytes);
  if (!options.output && !options.save_gauge) job.console.print("disk       none is needed");
}

void verify_stored_results(Job& job, ResultStore& store) {
  for (const Configuration& configuration : job.configurations) {
    for (const Source& source : job.options.sources) {
      try {
        store.verify(configuration, source, job.ranks);
      } catch (const CollectiveError& error) {
        job.report_error(describe_error(error));
      }
    }
  }
}

void perform_dry_run(Job& job) {
  check_disk_space(job, find_pending_tasks(job));
  if (job.store) verify_stored_results(job, *job.store);
  TaskGroupRunner runner(job);
  const std::int64_t file_count = job.configurations.front().path ? std::ssize(job.configurations) : 0;
  job.console.get_progress().begin(file_count);
  for (std::int64_t configuration = 0; configuration < file_count; ++configuration) {
    runner.check_configuration(configuration);
    job.console.get_progress().end_task(true);
  }
  job.console.print(job.has_failed ? "\nThe dry run has found errors." : "\nThe dry run has found no error.");
}

// Processes of a launcher that does not match the MPI library each form a job of one rank.
void check_launcher(const Options& options, const Communicator& ranks) {
  const std::optional<LauncherSize> launcher = query_launcher_size();
  if (ranks.size() > 1 || !launcher || launcher->process_count <= 1 || options.decomposition.grid == Coord{1, 1, 1, 1})
    return;
  throw UsageError(fmt::format(
      "the launcher started {} processes ({}), but MPI has only one rank, so each would do all the work; use the "
      "mpirun of this MPI library or srun --mpi=pmix (or pmi2), or give --gridsize 1 1 1 1 to run independent jobs",
      launcher->process_count, launcher->variable));
}

// Returns kTasksRemain only if this run wrote a file and tasks remain that have not failed, so that resubmission
// terminates.
ExitCode report_shutdown(Job& job, const TaskGroup& unfinished) {
  const std::string summary = fmt::format("stopped by {} with {} tasks left", job.shutdown.get_reason(),
                                          job.console.get_progress().get_remaining_count());
  if (unfinished.status == TaskStatus::kFailed) {
    job.report_error(summary + ", all of which have failed before");
  } else if (!job.options.output && !job.options.kappas.empty()) {
    job.report_error(summary + "; without --output, another run would begin anew");
  } else if (!job.shutdown.has_written_file()) {
    job.report_error(summary + ", before it could finish any");
  } else {
    job.console.print(fmt::format("\n{}; submit the same command again", summary));
    return kTasksRemain;
  }
  return kFailed;
}

ExitCode run_task_groups(Job& job, const std::vector<TaskGroup>& groups) {
  std::int64_t task_count = 0;
  for (const TaskGroup& group : groups) task_count += std::ssize(group.sources);
  job.console.get_progress().begin(task_count);
  TaskGroupRunner runner(job);
  ReportWriter report;
  auto group = groups.begin();
  for (; group != groups.end() && runner.run_group(*group, group + 1 != groups.end() ? &group[1] : nullptr); ++group)
    report.update(job, false);
  report.update(job, true);
  if (group != groups.end()) return report_shutdown(job, *group);
  return job.has_failed ? kFailed : kDone;
}

}  // namespace

void check_settings_match(const std::string& settings, const Communicator& ranks) {
  const auto lines = find_first_difference(ranks.broadcast(settings), settings);
  try {
    ranks.run_and_propagate_errors([&] {
      if (!lines) return;
      throw std::runtime_error(
          fmt::format("the ranks were started with different settings: rank 0 has {}, but rank {} has {}", lines->first,
                      ranks.get_rank(), lines->second));
    });
  } catch (const CollectiveError& error) {
    throw UsageError(error.what());
  }
}

ExitCode run_job(const Options& requested, const Communicator& ranks) {
  check_launcher(requested, ranks);
  if (requested.self_test) return run_self_test(requested, *requested.self_test, ranks);
  const std::vector<Configuration> configurations = list_configurations(requested);
  const Decomposition decomposition = decompose_job(requested, ranks);
  const Options options = apply_time_boundary(requested, decomposition.global, ranks);
  check_outputs(options, configurations, decomposition.global, ranks);

  Job job(options, configurations, decomposition, ranks);
  if (options.dry_run) {
    perform_dry_run(job);
  } else if (options.comm_sweep) {
    job.console.print_comm_benchmark(job.results.comm_benchmark.emplace(job.lattice.benchmark_transport()));
    ReportWriter().update(job, true);
  } else {
    return run_task_groups(job, find_pending_tasks(job));
  }
  return job.has_failed ? kFailed : kDone;
}

}  // namespace invert
