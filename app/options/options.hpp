// The validated options of a run, merged from the command line and the input file.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "api/solver.hpp"
#include "app/options/source_syntax.hpp"

namespace invert {

enum class Verbosity { kSilent, kSummarize, kVerbose };

struct GaugeFiles {
  std::vector<std::string> paths;
};
struct UnitGauge {};
struct RandomGauge {};
struct QuenchedChain {
  double beta;
  int sweeps;  // before the first field
  int configuration_count;
  int skip;  // sweeps from one field to the next
};
using GaugeOrigin = std::variant<RandomGauge, UnitGauge, QuenchedChain, GaugeFiles>;

struct SelfTestOptions {
  std::vector<TransportKind> transports;
  double time_limit;  // seconds
};

struct Options {
  api::ContextOptions context;
  DecompositionRequest decomposition;
  api::LatticeOptions lattice;

  GaugeOrigin origin;
  std::uint64_t seed = 1;
  std::optional<std::string> save_gauge;
  api::LoadOptions load;
  std::optional<GaugeFixing> gauge_fixing;

  std::vector<double> kappas;         // empty: nothing is solved
  std::vector<double> mus;            // one twisted mass for each of `kappas`
  WilsonParameters wilson;            // without those two
  bool is_boundary_detected = false;  // wilson.time_boundary follows the first gauge file, and all others must agree
  bool has_default_source = false;
  SolverOptions solver;
  std::vector<Source> sources;
  std::vector<GaussianSmearingParameters> sinks;  // empty: a point, and the smearing of the source
  std::vector<Momentum> momenta;
  std::optional<LinkSmearing> link_smearing;         // for the operator
  std::optional<LinkSmearing> source_link_smearing;  // for Gaussian sources and sinks

  std::optional<api::BenchmarkOptions> benchmark;
  bool comm_sweep = false;
  bool profile = false;
  std::optional<SelfTestOptions> self_test;

  std::optional<std::string> output;
  bool save_propagator = false;
  std::optional<double> time_limit;  // seconds
  bool dry_run = false;
  std::optional<std::string> report;
  Verbosity verbosity = Verbosity::kSummarize;
  std::optional<std::string> input_file;
  std::string source_location;     // "FILE, line N: " if the sources come from the input file
  std::vector<std::string> notes;  // on flags that have no effect

  // The settings that all ranks must share, as given, one per line.
  std::string shared_settings;

  bool is_dslash_only() const { return benchmark && benchmark->dslash_only; }
  WilsonParameters get_wilson_parameters(std::size_t mass) const;
  TimeBoundary get_time_boundary() const { return wilson.time_boundary.value_or(TimeBoundary::kAntiperiodic); }
  Measurements get_measurements(const Source& source) const;
  // Whether a solve has a Gaussian source or sink.
  bool uses_gaussian_smearing() const;
};

// The value of --gauge-fix.
inline const char* get_gauge_fixing_name(const std::optional<GaugeFixing>& fixing) {
  return fixing ? to_string(fixing->kind) : "none";
}

// The output of --help or --version.
struct HelpText {
  std::string text;
};

// `arguments` excludes the program name. Throws a UsageError.
std::variant<Options, HelpText> parse_options(const std::vector<std::string>& arguments);

}  // namespace invert
