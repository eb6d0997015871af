// SU(3) gauge fields. api/context.hpp states the rules for collective calls and errors.
#pragma once

#include <complex>
#include <functional>
#include <optional>
#include <span>

#include "api/context.hpp"
#include "dirac/gauge/gauge_fixing_parameters.hpp"
#include "dirac/gauge/link_smearing_parameters.hpp"
#include "io/gauge/loaded_gauge.hpp"

namespace invert::api {

struct LoadOptions {
  bool ignore_checksum = false;  // load the file even if its checksum is wrong
  // Called on each rank before the file is opened, possibly on another thread. It may throw to reject the file.
  std::function<void(const std::string& path)> check_file;
};

// The links in double precision, without any boundary sign. They are undefined until they are set or loaded. Copies
// share them.
class GaugeField {
 public:
  explicit GaugeField(const Lattice& lattice);

  const Lattice& get_lattice() const;

  void set_unit();
  void set_random(std::uint64_t seed);
  // This rank's block, indexed [t][z][y][x][direction][row][column]. The links must be in SU(3) to 1e-4,
  // except that for open boundaries all time links of the last slice are zero.
  void set_links(std::span<const std::complex<double>> links);
  // One heatbath and one overrelaxation update of every link, under the Wilson action. The random numbers depend only
  // on `seed`, on `sweep`, which counts from the start of the chain, and on the global site.
  void run_heatbath_sweep(double beta, std::uint64_t seed, int sweep);

  // Reads a file of any supported format, and verifies all that its header states.
  LoadedGauge load(const std::string& path, const LoadOptions& options = {});
  // On a GPU, starts to read `path` in the background; a later load() of it reports any error. Local.
  void prefetch(const std::string& path, const LoadOptions& options = {});
  // Writes HDF5 atomically, and never replaces a file.
  void save(const std::string& path, const GaugeMetadata& metadata) const;

  // Transforms the links in place. Throws a CollectiveError if the tolerance is not reached, and returns nothing if
  // `on_progress` cancels; the links are then unchanged.
  std::optional<GaugeFixingReport> fix_gauge(const GaugeFixing& fixing, const GaugeFixingCallback& on_progress = {});

  // Both return a new field on the same lattice, which does not follow later changes of this one.
  [[nodiscard]] GaugeField clone() const;
  [[nodiscard]] GaugeField smear(const LinkSmearing& smearing) const;

  GaugeObservables measure_observables() const;
  std::uint64_t compute_checksum() const;

 private:
  friend struct Access;
  struct Implementation;
  std::shared_ptr<Implementation> implementation_;
};

// Loads `path` onto a new Lattice of the extent that the file states.
GaugeField load_gauge(const Context& context, const std::string& path, const LatticeOptions& options = {});

}  // namespace invert::api
