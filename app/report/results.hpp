// The results of a run, from which the console output and the JSON report are formatted.
#pragma once

#include <map>

#include "app/options/options.hpp"

namespace invert {

enum class ResultStatus { kConverged, kFailed, kBenchmark, kSkipped };

struct SolveResult {
  double kappa;
  double mu;
  double csw;
  std::string source;
  ResultStatus status;
  SolverParameters parameters;
  PropagatorReport report;
  std::optional<double> gflops;  // not for multigrid, whose iterations have no fixed flop count

  bool is_multigrid() const { return parameters.method == Method::kMultigrid; }
  // Converts `seconds` to microseconds per iteration and right-hand side.
  double to_us_per_iteration(double seconds) const {
    return report.get_total_iterations() > 0 ? 1e6 * seconds / static_cast<double>(report.get_total_iterations()) : 0;
  }
  // The time of the solve on each multigrid level, without that on coarser ones.
  std::vector<double> compute_level_seconds() const;
  // The cause for the first right-hand side that did not converge.
  std::string describe_failure() const;
};

// The time spent on a configuration by rank 0, excluding its solves and their multigrid set-up.
struct StageSeconds {
  double gauge = 0;  // reading that was not overlapped with a solve, or generating
  double gauge_fixing = 0;
  double link_smearing = 0;  // for the operator and for sources
  double sources = 0;        // with their smearing
  double setup = 0;          // clover term, links and memory of the solves, and storing their propagators
  double correlators = 0;    // with the smearing of sinks
  double output = 0;

  std::array<std::pair<const char*, double>, 7> list_named() const {
    return {{{"gauge", gauge},
             {"gauge_fixing", gauge_fixing},
             {"link_smearing", link_smearing},
             {"sources", sources},
             {"setup", setup},
             {"correlators", correlators},
             {"output", output}}};
  }
};

struct ConfigurationResult {
  std::string name;
  std::string origin;
  std::optional<LoadedGauge> gauge;
  std::optional<double> smeared_plaquette;                            // of the links after --link-smearing
  std::map<std::pair<std::size_t, std::size_t>, SolveResult> solves;  // by mass index and source index
  std::optional<std::string> error;
  StageSeconds seconds;
  std::optional<GaugeFixingReport> gauge_fixing;
};

inline const char* get_target_name(const api::Context& context) { return context.is_gpu() ? "cuda" : "cpu"; }

struct RunResult {
  Decomposition decomposition;
  std::string target;
  std::string comm;
  int batch_size;
  std::vector<api::RankPlacement> placement;
  std::vector<std::string> warnings;
  bool has_profile;
  WilsonParameters wilson;  // without kappa and mu
  std::optional<GaugeFixing> gauge_fixing;
  std::optional<LinkSmearing> link_smearing;
  std::optional<LinkSmearing> source_link_smearing;
  std::optional<CommBenchmarkResult> comm_benchmark;
  std::map<std::size_t, ConfigurationResult> configurations;  // those reached, by index
};

// Such as ", mu 0.01", and empty for zero.
std::string describe_twist(double mu);

// `mass` is an index of options.kappas. Drops the data per time slice of `report.solve`, since a run keeps all its
// results in memory.
SolveResult make_solve_result(const Options& options, const Coord& lattice, std::size_t mass, const Source& source,
                              const SolverParameters& parameters, PropagatorReport report);

}  // namespace invert
