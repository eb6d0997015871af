#include "app/workflow/time_boundary.hpp"

#include <fmt/format.h>

#include "app/workflow/hdf5_probe.hpp"
#include "io/gauge/reader.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

bool is_first_file_open(const GaugeFiles& files, const Coord& lattice) {
  Hdf5Probe probe;
  for (const std::string& path : files.paths) {
    try {
      probe.check_gauge_file(path, select_boundary_sample(lattice));
      return read_open_boundary(path, lattice);
    } catch (const std::runtime_error&) {
      continue;  // the error is reported when the file is loaded
    }
  }
  return false;
}

}  // namespace

Options apply_time_boundary(Options options, const Coord& lattice, const Communicator& ranks) {
  if (options.kappas.empty()) return options;
  bool is_open = false;
  if (const auto* files = std::get_if<GaugeFiles>(&options.origin))
    ranks.run_on_root([&] { is_open = is_first_file_open(*files, lattice); });
  options.is_boundary_detected = !options.wilson.time_boundary;
  const TimeBoundary boundary = resolve_time_boundary(options.wilson.time_boundary, !ranks.all(!is_open));
  options.wilson.time_boundary = boundary;
  for (std::size_t mass = 0; mass < options.kappas.size(); ++mass)
    check_action(options.get_wilson_parameters(mass), lattice[kTime]);

  if (options.has_default_source && boundary == TimeBoundary::kOpen) options.sources.front().position[kTime] = 1;
  try {
    for (const Source& source : options.sources) {
      if (source.kind != Source::kNoise) check_source_time(source.position[kTime], boundary, lattice[kTime]);
    }
  } catch (const UsageError& error) {
    throw UsageError(options.source_location + error.what());
  }
  return options;
}

void check_time_boundary(const Options& options, const GaugeObservables& gauge) {
  if (options.kappas.empty()) return;
  if (options.is_boundary_detected && gauge.is_open != (options.get_time_boundary() == TimeBoundary::kOpen)) {
    throw CollectiveError(fmt::format("the gauge field {} open boundaries, unlike the first of this run",
                                      gauge.is_open ? "has" : "does not have"));
  }
  try {
    resolve_time_boundary(options.wilson.time_boundary, gauge.is_open);
  } catch (const UsageError& error) {
    throw CollectiveError(error.what());
  }
}

}  // namespace invert
