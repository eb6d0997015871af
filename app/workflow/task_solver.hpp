// Computes one task on the current links: solves for its masses and, with --output, contracts and stores what the
// directory lacks. Collective throughout.
#pragma once

#include <expected>

#include "app/workflow/gauge_loader.hpp"
#include "app/workflow/task_source.hpp"

namespace invert {

class TaskSolver {
 public:
  // The error describes an unusable source or a solve that did not converge, and has been reported.
  using Result = std::expected<void, std::string>;

  TaskSolver(Job& job, const GaugeLoader& loader) : job_(job), loader_(loader) {}

  // Must be called before the links change. Also releases the smeared links.
  void release_solver();
  // Finds the stored results of a task, and returns true if nothing is missing. Throws a CollectiveError if one is
  // damaged, or belongs to another source file.
  bool start_task(std::size_t configuration, std::size_t source);
  // Finishes that task. Stores nothing if a shutdown cancels a solve. Throws a CollectiveError if the configuration is
  // unusable.
  Result compute();

 private:
  struct Task {
    std::size_t configuration;
    std::size_t source;
    std::vector<TaskRecord> parts;  // on rank 0
    MissingResults missing;
    // The propagators of missing.masses are numbered from zero, as slots. These are the ones that need no solve.
    std::map<std::size_t, DatasetLocation> stored_slots;
    std::optional<SourceFile> source_file;
  };

  const SourceSpec& get_source_spec() const { return job_.options.sources[task_.source]; }
  ConfigurationResult& get_result() const { return job_.get_result(task_.configuration); }
  const LoadedGauge& get_loaded_gauge() const;
  Source get_source() const;
  const api::GaugeField& get_source_links() const { return source_links_ ? *source_links_ : loader_.get_gauge(); }

  void find_missing_results();
  void load_source_file();
  void prepare_smeared_links();
  api::Propagator& allocate_propagator(std::size_t slot);
  PropagatorReport solve_slot(const api::SourceField& source, std::size_t slot, const api::SolveOptions& solve_options);
  Result solve_slots(std::span<const std::size_t> slots, bool refines_to_rounding);
  Result contract_and_store();
  void store_result(Contractions contractions);

  Job& job_;
  const GaugeLoader& loader_;
  Task task_{};
  std::optional<api::GaugeField> operator_links_;  // with --link-smearing
  std::optional<api::GaugeField> source_links_;    // with --source-link-smearing
  std::optional<api::Solver> solver_;
  std::vector<api::Propagator> propagators_;  // by slot, with --output
};

}  // namespace invert
