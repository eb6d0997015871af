// The built-in sources, their propagators and their correlators. api/context.hpp states the rules for collective calls
// and errors.
#pragma once

#include "api/gauge_field.hpp"
#include "measure/results.hpp"

namespace invert::api {

class Propagator;

// A Source on the current links of a gauge field.
class SourceField {
 public:
  // Noise depends only on `key`, the source and the global site.
  SourceField(const GaugeField& gauge, const Source& source, std::uint64_t key = 0);
  // A Source::kField that shares the data of `values`.
  explicit SourceField(const Propagator& values);

 private:
  friend struct Access;
  struct Implementation;
  std::shared_ptr<Implementation> implementation_;
};

// The solutions for the twelve right-hand sides of a source. Copies share them.
class Propagator {
 public:
  // With `on_host`, a GPU keeps it in pinned host memory.
  explicit Propagator(const Lattice& lattice, bool on_host = false);

  // This rank's sites of local time `t`, indexed [z][y][x][sink spin][source spin][sink colour][source colour]. Local.
  std::vector<std::complex<double>> read_time_slice(int t) const;
  // Reads a propagator that invert has saved, or one in the HDF5 layout of QDP++, and returns the checksum of its
  // values. An empty `dataset` selects the only one of the file. Throws a CollectiveError.
  std::uint64_t load(const std::string& path, const std::string& dataset = "");

 private:
  friend struct Access;
  struct Implementation;
  std::shared_ptr<Implementation> implementation_;
};

// The mesons and nucleons of all pairs of `propagators`, which are those of `source`. Throws a CollectiveError if one
// is not finite.
Contractions contract(const GaugeField& gauge, std::span<const Propagator> propagators, const Source& source,
                      const Measurements& measurements, bool antiperiodic_time);

}  // namespace invert::api
