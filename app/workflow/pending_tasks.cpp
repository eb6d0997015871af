#include "app/workflow/pending_tasks.hpp"

#include <fmt/format.h>

#include "app/workflow/gauge_loader.hpp"
#include "app/workflow/saved_gauge.hpp"

namespace invert {
namespace {

// Whether the file of --save-gauge is known to hold `configuration`, without loading it. A generated field is
// identified by its origin; a converted one by the fingerprint of its source file, or by the `checksum` of a result
// unless its gauge is fixed.
bool is_gauge_saved(Job& job, const Configuration& configuration, std::optional<std::uint64_t> checksum) {
  if (!std::filesystem::exists(configuration.get_save_path())) return false;
  const GaugeHeader header = read_saved_header(configuration, job.geometry.get_global_extent(), job.probe);
  if (checksum && !job.options.gauge_fixing) return header.checksums.front().value == checksum;
  return !configuration.path ||
         (!header.source_fingerprint.empty() &&
          header.source_fingerprint == get_fingerprint(configuration, job.context) + configuration.saved_suffix);
}

// The results of a deleted gauge file count as finished. A damaged result is reported when its task is run.
TaskStatus get_task_status(Job& job, std::size_t index, std::size_t source) {
  using enum TaskStatus;
  const Configuration& configuration = job.configurations[index];
  try {
    if (!job.store) {
      if (!job.options.kappas.empty() || !configuration.save_path || !std::filesystem::exists(*configuration.save_path))
        return kPending;
      return is_gauge_saved(job, configuration, std::nullopt) ? kFinished : kUnverified;
    }
    std::optional<TaskRecord> record = job.store->find(configuration, job.options.sources[source]);
    if (!record) return job.store->has_failed(configuration, job.options.sources[source]) ? kFailed : kPending;
    const std::string fingerprint = get_fingerprint(configuration, job.context);
    if (!fingerprint.empty() && fingerprint != record->gauge.file_fingerprint) return kUnverified;
    if (configuration.save_path && !is_gauge_saved(job, configuration, record->gauge.checksum)) return kUnverified;
    job.restore_result(index, source, std::move(*record));
    return kFinished;
  } catch (const std::runtime_error&) {
    return kUnverified;
  }
}

}  // namespace

std::vector<TaskGroup> find_pending_tasks(Job& job) {
  const std::size_t source_count = job.options.kappas.empty() ? 1 : job.options.sources.size();
  std::string statuses(job.configurations.size() * source_count, 0);
  job.ranks.run_on_root([&] {
    if (job.store) job.store->check_parameters();
    for (std::size_t i = 0; i < statuses.size(); ++i)
      statuses[i] = std::to_underlying(get_task_status(job, i / source_count, i % source_count));
  });
  statuses = job.ranks.broadcast(statuses);

  std::vector<TaskGroup> groups;
  for (const TaskStatus status : {TaskStatus::kPending, TaskStatus::kUnverified, TaskStatus::kFailed}) {
    for (std::size_t configuration = 0; configuration < job.configurations.size(); ++configuration) {
      TaskGroup group{configuration, status};
      for (std::size_t source = 0; source < source_count; ++source) {
        if (TaskStatus{statuses[configuration * source_count + source]} == status) group.sources.push_back(source);
      }
      if (!group.sources.empty()) groups.push_back(std::move(group));
    }
  }
  if (const auto count = std::ranges::count(statuses, std::to_underlying(TaskStatus::kFinished)); count > 0)
    job.console.print(
        fmt::format("skipped    {} of {} tasks, which an earlier run has finished", count, statuses.size()));
  return groups;
}

}  // namespace invert
