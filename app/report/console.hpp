// The text output of a run. Only rank 0 prints; errors go to standard error at any verbosity.
#pragma once

#include "api/memory_plan.hpp"
#include "app/report/progress.hpp"
#include "app/report/results.hpp"
#include "comms/communicator.hpp"

namespace invert {

class Console {
 public:
  Console(const Options& options, const Communicator& ranks)
      : options_(options), is_root_(ranks.is_root()), progress_(is_root_ && options.verbosity != Verbosity::kSilent) {}

  Progress& get_progress() const { return progress_; }
  void print(const std::string& text, Verbosity min_verbosity = Verbosity::kSummarize) const;

  void print_job(const RunResult& run, const api::Context& context, const api::MemoryPlan& memory) const;
  void print_lattice(const Decomposition& decomposition) const;
  void print_placement(const std::vector<api::RankPlacement>& placement) const;
  void print_configuration(const ConfigurationResult& configuration) const;
  void print_gauge(const LoadedGauge& gauge) const;
  void print_note(const std::string& note) const { print("note       " + note); }
  void print_saved(const std::string& path) const { print("  saved as " + path); }
  void print_solve(const SolveResult& solve, const std::vector<api::RankPlacement>& placement) const;
  void print_stage_seconds(const StageSeconds& seconds) const;
  void print_comm_benchmark(const CommBenchmarkResult& comm_benchmark) const;
  void print_error(const std::string& message) const;

 private:
  void print_solver(const api::MemoryPlan& memory) const;
  void print_method(const SolveResult& solve) const;
  void print_columns(const SolveReport& report) const;
  void print_timing(const SolveResult& solve, Verbosity detail) const;
  void print_profile(const PropagatorReport& report, const std::vector<api::RankPlacement>& placement) const;

  const Options& options_;
  bool is_root_;
  mutable Progress progress_;
};

}  // namespace invert
