// Determines from the files of earlier runs which tasks remain.
#pragma once

#include "app/workflow/job.hpp"

namespace invert {

// In the order of execution: failed tasks come last, so that they cannot block the others in every run.
enum class TaskStatus : char {
  kPending,
  kUnverified,  // finished, but the gauge field or the source file may have changed since
  kFailed,
  kFinished,
};

// The tasks of one configuration that have the same status.
struct TaskGroup {
  std::size_t configuration;
  TaskStatus status;
  std::vector<std::size_t> sources;
};

// Restores the finished tasks into `job.results`, and returns the others. Collective.
std::vector<TaskGroup> find_pending_tasks(Job& job);

}  // namespace invert
