// The parameters of the C and Python interfaces, by name. docs/python.md lists them. This header is not installed.
#pragma once

#include <map>
#include <variant>

#include "api/solver.hpp"

namespace invert::api {

using ParameterValue = std::variant<std::vector<double>, std::string>;
using NamedParameters = std::map<std::string, ParameterValue>;

// Everything that a name can set.
struct ParameterSet {
  ContextOptions context;
  LatticeOptions lattice;
  LoadOptions load;
  GaugeFixing gauge_fixing;
  WilsonParameters wilson;
  SolverOptions solver;
};

// Throws a UsageError for an unknown name, and for a value of the wrong type, length or keyword. Ranges are checked
// where a parameter is used. Local.
ParameterSet parse_parameters(const NamedParameters& parameters);

}  // namespace invert::api
