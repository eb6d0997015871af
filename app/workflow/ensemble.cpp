#include "app/workflow/ensemble.hpp"

#include <filesystem>
#include <set>

#include "app/workflow/hdf5_probe.hpp"
#include "comms/text.hpp"
#include "io/gauge/format.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

std::vector<Configuration> list_for_origin(const RandomGauge& /*origin*/, std::uint64_t seed) {
  return {{"random", fmt::format("random SU(3) links, not a physical field; seed {}", seed)}};
}

std::vector<Configuration> list_for_origin(const UnitGauge& /*origin*/, std::uint64_t /*seed*/) {
  return {{"unit", "the free field"}};
}

std::vector<Configuration> list_for_origin(const QuenchedChain& chain, std::uint64_t seed) {
  std::vector<Configuration> configurations;
  for (int index = 0; index < chain.configuration_count; ++index) {
    const int sweeps = chain.sweeps + index * chain.skip;
    configurations.push_back(
        {.name = fmt::format("beta{}.{}", chain.beta, sweeps),
         .origin = fmt::format("quenched, beta {}, {} sweeps from a cold start, seed {}", chain.beta, sweeps, seed),
         .sweeps = sweeps});
  }
  return configurations;
}

std::vector<Configuration> list_for_origin(const GaugeFiles& files, std::uint64_t /*seed*/) {
  std::vector<Configuration> configurations;
  configurations.reserve(files.paths.size());
  for (const std::string& path : files.paths)
    configurations.push_back({std::filesystem::path(path).filename(), "read from " + path, path});
  return configurations;
}

// The text that replaces {} in --save-gauge.
std::string get_save_label(const Configuration& configuration, const GaugeOrigin& origin) {
  if (std::holds_alternative<QuenchedChain>(origin)) return std::to_string(configuration.sweeps);
  const std::filesystem::path name = configuration.name;
  return name.extension() == ".h5" ? name.stem() : name;
}

void check_save_extension(const std::string& path) {
  constexpr std::array kOtherFormats{".lime", ".ildg",    ".scidac", ".qio",  ".nersc",
                                     ".milc", ".openqcd", ".cern",   ".hirep"};
  const std::string extension = to_lower_case(std::filesystem::path(path).extension());
  if (!std::ranges::contains(kOtherFormats, extension)) return;
  throw UsageError(
      fmt::format("--save-gauge writes HDF5, but {} has the extension of another format; append .h5", path));
}

// The extent of the first file that has the `expected` lattice, or else of the first that can be read.
Coord read_stored_extent(const GaugeFiles& files, const std::optional<Coord>& expected) {
  std::optional<Coord> other;
  std::string first_error;
  Hdf5Probe probe;
  for (const std::string& path : files.paths) {
    try {
      probe.check_gauge_file(path);
      const Coord extent = open_gauge_file(path, expected)->get_header().extent;
      if (!expected || extent == *expected) return extent;
      if (!other) other = extent;
    } catch (const std::runtime_error& error) {
      if (first_error.empty()) first_error = fmt::format("{}: {}", path, error.what());
    }
  }
  if (!other) throw std::runtime_error(first_error);
  return *other;
}

// --dim alone determines the lattice only if the grid is known.
std::optional<Coord> get_requested_extent(const DecompositionRequest& request, int ranks) {
  if (request.global || !request.local || (!request.grid && ranks > 1)) return request.global;
  Coord lattice = *request.local;
  for (int mu = 0; request.grid && mu < kDims; ++mu)
    lattice[mu] = std::min(lattice[mu] * (*request.grid)[mu], kMaxExtent);
  return lattice;
}

}  // namespace

std::vector<Configuration> list_configurations(const Options& options) {
  std::vector<Configuration> configurations =
      std::visit([&](const auto& origin) { return list_for_origin(origin, options.seed); }, options.origin);
  if (!options.save_gauge) return configurations;
  std::set<std::string> used_paths;
  for (Configuration& configuration : configurations) {
    if (const auto& fixing = options.gauge_fixing)
      configuration.saved_suffix = fmt::format(", in {} gauge to {}", to_string(fixing->kind), fixing->tolerance);
    std::string& path = configuration.save_path.emplace(*options.save_gauge);
    if (const std::size_t placeholder = path.rfind("{}"); placeholder != std::string::npos)
      path.replace(placeholder, 2, get_save_label(configuration, options.origin));
    check_save_extension(path);
    if (!used_paths.insert(path).second) {
      throw UsageError(
          fmt::format("two fields would be saved as {}; a {{}} in --save-gauge stands for each field's sweep or file "
                      "name, which must differ",
                      path));
    }
  }
  return configurations;
}

Decomposition decompose_job(const Options& options, const Communicator& ranks) {
  DecompositionRequest request = options.decomposition;
  if (const auto* files = std::get_if<GaugeFiles>(&options.origin)) {
    Coord stored{};
    ranks.run_on_root([&] { stored = read_stored_extent(*files, get_requested_extent(request, ranks.size())); });
    stored = ranks.gather(stored).front();
    if (request.global && *request.global != stored) {
      throw UsageError(fmt::format("--lattice is {}, but the gauge file holds {}", format_extent(*request.global),
                                   format_extent(stored)));
    }
    request.global = stored;
  }
  const Decomposition decomposition = decompose(request, ranks.size());
  try {
    for (const Source& source : options.sources) check_source(source, decomposition.global);
  } catch (const UsageError& error) {
    throw UsageError(options.source_location + error.what());
  }
  return decomposition;
}

}  // namespace invert
