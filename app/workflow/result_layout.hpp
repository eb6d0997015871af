// The axes of a result file: the parameters in which the runs of one directory may differ.
//
// A result records them as lines of its attribute `parameters`, among those that all results of the directory share.
#pragma once

#include "app/options/options.hpp"

namespace invert {

// Each entry is a text of `parameters`, so that equal text means an equal value.
struct ResultLayout {
  using Axis = std::vector<std::string>;

  Axis masses;  // "KAPPA MU"
  Axis sinks;
  Axis momenta;
  bool has_propagators = false;

  bool operator==(const ResultLayout&) const = default;
};

// The parameters that determine the results, apart from the gauge field and the source: one "key = value" per line.
std::string format_physics_parameters(const Options& options, const Coord& lattice);
// `parameters` without the lines of the layout.
std::string remove_layout(const std::string& parameters);
// The default sinks depend on `source`. Throws if a line of the layout is missing or malformed.
ResultLayout parse_layout(const std::string& parameters, const Source& source);
// Identifies `layout` in a file name.
std::uint32_t hash_layout(const ResultLayout& layout);

// Puts the masses, sinks and momenta of `options` into an order that depends only on their values: first those in
// `first_parameters`, as they are there, and then the others, sorted.
void sort_layout(Options& options, const std::string& first_parameters);

// The entries of `values` at `indices`.
template <class T>
std::vector<T> select_entries(const std::vector<T>& values, const std::vector<std::size_t>& indices) {
  std::vector<T> selected;
  selected.reserve(indices.size());
  for (const std::size_t index : indices) selected.push_back(values.at(index));
  return selected;
}

}  // namespace invert
