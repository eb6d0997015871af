#include "app/workflow/saved_gauge.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "io/field_file.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

std::string describe_conflict(const Configuration& configuration, std::string_view cause) {
  return fmt::format("{} exists, and --save-gauge never replaces a file: {}", configuration.get_save_path(), cause);
}

}  // namespace

GaugeHeader read_saved_header(const Configuration& configuration, const Coord& lattice, Hdf5Probe& probe) {
  try {
    probe.check_gauge_file(configuration.get_save_path());
    GaugeHeader header = open_gauge_file(configuration.get_save_path(), lattice)->get_header();
    if (header.origin.empty() || header.checksums.empty())
      throw std::runtime_error("the file was not written by invert");
    if (header.extent != lattice) throw std::runtime_error("the file holds another lattice");
    const std::string origin = configuration.origin + configuration.saved_suffix;
    if (!configuration.path && header.origin != origin)
      throw std::runtime_error(fmt::format("the stored origin is '{}', not '{}'", header.origin, origin));
    return header;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(describe_conflict(configuration, error.what()));
  }
}

bool save_gauge(const Configuration& configuration, const api::GaugeField& gauge, const LoadedGauge& loaded,
                Hdf5Probe& probe, const Communicator& ranks) {
  const std::string& path = configuration.get_save_path();
  const auto exists = [&] { return ranks.all(!ranks.is_root() || std::filesystem::exists(path)); };
  try {
    if (!exists()) {
      const std::string origin = configuration.origin +
                                 (loaded.is_checksum_ignored ? ", ignoring its wrong checksum" : "") +
                                 configuration.saved_suffix;
      gauge.save(path, {origin, loaded.observables.plaquette,
                        configuration.path ? loaded.file_fingerprint + configuration.saved_suffix : ""});
      return true;
    }
  } catch (const CollectiveError&) {
    if (!exists()) throw;  // otherwise another job has committed the file meanwhile
  }
  ranks.run_on_root([&] { read_saved_header(configuration, gauge.get_lattice().get_decomposition().global, probe); });
  try {
    const std::uint64_t checksum = verify_field(path, "/gauge", ranks);
    const std::uint64_t expected = configuration.saved_suffix.empty() ? loaded.checksum : gauge.compute_checksum();
    if (checksum == expected) return false;
    throw CollectiveError(
        fmt::format("the file holds another gauge field, with checksum {:#x} rather than {:#x}", checksum, expected));
  } catch (const CollectiveError& error) {
    throw CollectiveError(describe_conflict(configuration, error.what()));
  }
}

}  // namespace invert
