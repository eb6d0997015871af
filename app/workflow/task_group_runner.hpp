// Runs the tasks of one configuration at a time: loads and saves its links, and records failures. Collective
// throughout.
#pragma once

#include "app/workflow/gauge_loader.hpp"
#include "app/workflow/pending_tasks.hpp"
#include "app/workflow/task_solver.hpp"

namespace invert {

class TaskGroupRunner {
 public:
  explicit TaskGroupRunner(Job& job) : job_(job), loader_(job), solver_(job, loader_.get_gauge()) {}

  // Prefetches `next`, if not null. Returns false if a shutdown has interrupted `group`. An invalid configuration or a
  // failed solve is recorded and skipped.
  bool run_group(const TaskGroup& group, const TaskGroup* next);
  // Loads and verifies the gauge file, and writes nothing.
  void check_configuration(std::size_t configuration);

 private:
  bool load_configuration(std::size_t configuration);
  bool fix_gauge(std::size_t configuration);
  void save_configuration(std::size_t configuration);
  bool restore_if_stored(std::size_t configuration, std::size_t source);
  void record_failure(const TaskGroup& group, std::size_t source, const std::string& message);
  bool run_task(const TaskGroup& group, std::size_t source);

  Job& job_;
  GaugeLoader loader_;
  TaskSolver solver_;
  double max_task_seconds_ = 0;
};

}  // namespace invert
