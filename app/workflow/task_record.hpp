// The contents of the result file of a task: one configuration and source. docs/results.md describes them.
#pragma once

#include "app/report/results.hpp"
#include "app/workflow/ensemble.hpp"
#include "io/result_file.hpp"

namespace invert {

// The parameters that determine the results, apart from the gauge field and the source: one "key = value" per line.
std::string format_physics_parameters(const Options& options, const Coord& lattice);

struct TaskRecord {
  std::string parameters;
  LoadedGauge gauge;
  std::vector<SolveResult> solves;  // one for each mass
  std::optional<double> smeared_plaquette;
  std::optional<GaugeFixingReport> gauge_fixing;
};

ResultData make_result_data(const TaskRecord& record, const Options& options, const Configuration& configuration,
                            const Source& source, const Coord& lattice, Contractions contractions);

std::uint64_t read_gauge_checksum(const ResultFile& file);
// The size of the result file for `source`.
double estimate_result_bytes(const Options& options, const Coord& lattice, const Source& source);
// The parameters of `file` must be those of `options`. The solves get the status kSkipped.
TaskRecord read_task_record(const ResultFile& file, const Options& options, const Source& source, const Coord& lattice);

}  // namespace invert
