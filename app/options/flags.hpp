// The flags as they were given, before defaults and the constraints between them are applied.
#pragma once

#include <map>
#include <set>

#include "app/options/options.hpp"

namespace invert {

struct DslashType {
  const char* name;
  bool has_clover_term;
  bool is_twisted;
};

struct Flags {
  Options options;  // the flags that need no further resolution

  std::vector<int> dim;
  std::vector<int> lattice;
  std::vector<int> gridsize;
  std::vector<std::string> load_gauge;
  std::optional<int> first;
  std::optional<int> last;
  std::optional<int> step;
  bool unit_gauge = false;
  std::optional<double> beta;
  std::optional<int> sweeps;
  std::optional<int> configuration_count;
  std::optional<int> skip;
  std::optional<GaugeFixing::Kind> gauge_fix;
  std::optional<double> gauge_fix_tolerance;
  std::optional<int> gauge_fix_max_sweeps;
  std::vector<double> kappa;
  std::vector<double> mass;
  std::optional<DslashType> dslash_type;
  std::optional<double> csw;
  std::optional<double> csw_t;
  std::vector<double> mu;
  std::vector<double> theta;
  std::string link_smearing = "none";
  std::string source_link_smearing = "none";
  std::vector<std::string> source;
  std::optional<int> nsrc;
  std::vector<std::string> sink;
  std::vector<std::string> momentum;
  std::optional<std::string> time_limit;
  std::optional<Method> method;
  std::optional<bool> uses_multigrid;
  bool verify = true;
  std::optional<int> benchmark;
  std::vector<std::string> without;
  bool hop_only = false;
  bool self_test = false;
  std::set<std::string> given_names;  // on the command line or in the input file, without the dashes in front

  std::map<std::string, std::optional<int>> quda_extents;
  std::map<std::string, std::optional<std::string>> quda_values;
  std::optional<double> clover_coefficient;
  std::optional<bool> solves_normal_equations;  // from --solve-type
  std::set<std::string> ignored_multigrid_names;
};

// Reads the command line, and the input file if it names one. Throws a UsageError.
std::variant<Flags, HelpText> read_flags(std::vector<std::string> arguments);

}  // namespace invert
