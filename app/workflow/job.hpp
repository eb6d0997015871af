// The state that the stages of a run share: its inputs, the library's context and lattice, and its outputs.
//
// A task is one configuration and source, with all masses. Both are identified by their indices.
#pragma once

#include "app/report/console.hpp"
#include "app/workflow/result_store.hpp"
#include "app/workflow/shutdown_policy.hpp"
#include "runtime/clock.hpp"

namespace invert {

struct Job {
  // Prints the header of the run. Collective; throws a CollectiveError if the job does not fit in memory.
  Job(const Options& job_options, const std::vector<Configuration>& job_configurations,
      const Decomposition& decomposition, const Communicator& job_ranks);

  ConfigurationResult& get_result(std::size_t configuration);
  // Adds the solves of a task that other runs have finished to `results`.
  void restore_result(std::size_t configuration, std::size_t source, TaskRecord record);
  // Prints `message`, and makes the run fail at its end.
  void report_error(const std::string& message);
  // A transport may fall back to another data path whenever a channel is created.
  void print_new_warnings();
  // Shows `activity` as the interval [offset, offset + width] of the current task, and cancels it at a shutdown.
  ProgressCallback make_progress_callback(std::string activity, double offset, double width);

  // Returns work(), and adds the time that the host and the device take for it to `seconds`.
  template <class Work>
  auto run_timed(double& seconds, Work work) const {
    const std::int64_t start_ns = get_host_time_ns();
    auto result = work();
    context.synchronize();
    seconds += get_seconds_since(start_ns);
    return result;
  }

  const Options& options;
  const std::vector<Configuration>& configurations;
  const Communicator& ranks;
  const Console console;
  const api::Context context;
  const api::MemoryPlan memory;
  const api::Lattice lattice;
  const Geometry geometry;
  std::optional<ResultStore> store;  // with --output
  Hdf5Probe probe;                   // for source files, and those of --save-gauge
  ShutdownPolicy shutdown;
  RunResult results;
  bool has_failed = false;
};

}  // namespace invert
