#include "app/workflow/result_store.hpp"

#include <fmt/format.h>

#include <ranges>

#include "app/options/values.hpp"
#include "io/atomic_file.hpp"
#include "io/checksum.hpp"
#include "io/field_file.hpp"
#include "io/raw_file.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

namespace fs = std::filesystem;

std::string describe_damage(const fs::path& path, const char* cause) {
  return fmt::format("{} is damaged: {}; move it away to have it computed again", path.string(), cause);
}

template <class Read>
auto read_result(Hdf5Probe& probe, const fs::path& path, Read read) {
  try {
    probe.check_result_file(path);
    return read(ResultFile(path));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(describe_damage(path, error.what()));
  }
}

fs::path get_manifest_path(const fs::path& directory) { return directory / "parameters.txt"; }

// Empty if there is none.
std::string read_manifest(const fs::path& directory) {
  constexpr std::size_t kMaxManifestBytes = 1 << 20;
  const fs::path path = get_manifest_path(directory);
  if (!fs::exists(path)) return "";
  std::string parameters = RawFile(path).read_string(0, kMaxManifestBytes);
  try {
    parse_layout(parameters, {});
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        fmt::format("{} has results of other parameters: {}; use another --output", directory.string(), error.what()));
  }
  return parameters;
}

}  // namespace

void adopt_stored_order(Options& options, const Communicator& ranks) {
  if (!options.output) return;
  std::string parameters;
  ranks.run_on_root([&] { parameters = read_manifest(*options.output); });
  parameters = ranks.broadcast(parameters);
  if (!parameters.empty()) sort_layout(options, parameters);
}

ResultStore::ResultStore(std::filesystem::path output_directory, const Options& options, const Coord& lattice)
    : options_(options),
      lattice_(lattice),
      directory_(std::move(output_directory)),
      parameters_(format_physics_parameters(options, lattice)) {}

// The hash is of the gauge file's path relative to --output, which is invariant when a whole project is moved.
fs::path ResultStore::get_result_directory(const Configuration& configuration) const {
  constexpr std::size_t kMaxNameLength = 200;
  if (!configuration.path) return directory_ / configuration.name;
  std::error_code ignored;
  const std::string relative_path =
      fs::relative(fs::absolute(*configuration.path).parent_path(), fs::absolute(directory_), ignored) /
      configuration.name;
  return directory_ / fmt::format("{}-{:08x}", configuration.name.substr(0, kMaxNameLength),
                                  compute_crc32(std::as_bytes(std::span(relative_path))));
}

fs::path ResultStore::get_result_path(const Configuration& configuration, const SourceSpec& source,
                                      const char* extension) const {
  const ResultLayout layout = get_layout(source);
  const bool is_first_layout = first_parameters_.empty() || parse_layout(first_parameters_, source) == layout;
  const std::string suffix = is_first_layout ? "" : fmt::format("+{:08x}", hash_layout(layout));
  return get_result_directory(configuration) / (to_file_name(source) + suffix + extension);
}

// Since the listing, a concurrent job with the same command may have added a result.
std::set<fs::path> ResultStore::list_parts(const Configuration& configuration, const SourceSpec& source) const {
  const fs::path directory = get_result_directory(configuration);
  if (std::exchange(listed_directory_, directory) != directory) {
    listed_parts_.clear();
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(directory, absent)) {
      const std::string stem = entry.path().stem();
      if (entry.path().extension() == ".h5") listed_parts_[stem.substr(0, stem.find('+'))].insert(entry.path());
    }
  }
  std::set<fs::path> paths = listed_parts_[to_file_name(source)];
  paths.insert(get_result_path(configuration, source, ".h5"));
  std::erase_if(paths, [](const fs::path& path) { return !fs::exists(path); });
  return paths;
}

void ResultStore::check_parameters_match(const std::string& parameters, const fs::path& location) const {
  if (const auto lines = find_first_difference(remove_layout(parameters), remove_layout(parameters_))) {
    const auto quote = [](const std::string& line) { return line.empty() ? "no such entry" : "'" + line + "'"; };
    throw std::runtime_error(
        fmt::format("{} has results of other parameters: {}, but this run has {}; use another --output",
                    location.string(), quote(lines->first), quote(lines->second)));
  }
}

void ResultStore::check_parameters() const {
  first_parameters_ = read_manifest(directory_);
  if (!first_parameters_.empty()) check_parameters_match(first_parameters_, directory_);
}

// The first result fixes the parameters, so a job that failed on a mistake does not reserve the directory.
void ResultStore::create_manifest() const {
  if (const fs::path manifest = get_manifest_path(directory_); !fs::exists(manifest)) {
    const AtomicFile file(manifest);
    file.write(parameters_);
    try {
      file.commit_exclusive();
    } catch (const std::system_error&) {
      if (!fs::exists(manifest)) throw;
    }
  }
  check_parameters();
}

void ResultStore::check_gauge(const Configuration& configuration, std::uint64_t checksum) const {
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(get_result_directory(configuration), absent)) {
    const fs::path& path = entry.path();
    if (path.extension() != ".h5" || read_result(probe_, path, read_gauge_checksum) == checksum) continue;
    throw std::runtime_error(fmt::format(
        "{} is the result of another gauge field of this name; move its directory away, or use another --output",
        path.string()));
  }
}

std::vector<TaskRecord> ResultStore::read_parts(const Configuration& configuration, const SourceSpec& source) const {
  const auto read_parameters = [](const ResultFile& file) {
    file.read_metadata();
    return file.read_text("parameters");
  };
  const fs::path own_path = get_result_path(configuration, source, ".h5");
  std::vector<TaskRecord> parts;
  for (const fs::path& path : list_parts(configuration, source)) {
    check_parameters_match(read_result(probe_, path, read_parameters), path);
    parts.push_back(read_result(probe_, path, [&](const ResultFile& file) {
      TaskRecord record = read_task_record(file, options_, source, lattice_);
      if (path == own_path && record.layout != get_layout(source))
        throw std::runtime_error("its masses, sinks, momenta or propagators do not match parameters.txt and its name");
      return record;
    }));
  }
  return parts;
}

MergedRecord ResultStore::merge(const Source& source, std::span<const TaskRecord> parts) const {
  return merge_records(get_layout(source), parts, lattice_[kTime]);
}

void ResultStore::verify(const Configuration& configuration, const SourceSpec& source,
                         const Communicator& ranks) const {
  std::vector<DatasetLocation> locations;
  ranks.run_on_root([&] {
    for (const TaskRecord& part : read_parts(configuration, source))
      std::ranges::copy(part.propagators | std::views::values, std::back_inserter(locations));
  });
  locations.resize(ranks.gather(locations.size()).front());
  for (const DatasetLocation& location : locations) {
    const std::string path = ranks.broadcast(location.path);
    try {
      verify_field(path, ranks.broadcast(location.dataset), ranks);
    } catch (const CollectiveError& error) {
      throw CollectiveError(describe_damage(path, error.what()));
    }
  }
}

bool ResultStore::has_failed(const Configuration& configuration, const SourceSpec& source) const {
  return fs::exists(get_result_path(configuration, source, ".failed"));
}

std::string ResultStore::store(const Configuration& configuration, const SourceSpec& source, TaskRecord record,
                               std::span<const PropagatorDataset> propagators, const Geometry& geometry,
                               const Communicator& ranks) const {
  const std::uint64_t gauge_checksum = record.inputs.gauge.checksum;
  fs::path path;
  ResultData data;
  ranks.run_on_root([&] {
    create_manifest();
    path = get_result_path(configuration, source, ".h5");
    fs::create_directories(path.parent_path());
    data = make_result_data(std::move(record), options_, configuration, source, lattice_);
  });
  path = ranks.broadcast(path);
  try {
    write_result(path, data, propagators, geometry, ranks);
  } catch (const CollectiveError&) {
    if (ranks.all(!ranks.is_root() || !fs::exists(path))) throw;
    ranks.run_on_root([&] { check_gauge(configuration, gauge_checksum); });
  }
  if (ranks.is_root()) {
    std::error_code ignored;
    remove_temporary_files(path);
    fs::remove(get_result_path(configuration, source, ".failed"), ignored);
  }
  return path;
}

void ResultStore::record_failure(const Configuration& configuration, const SourceSpec& source,
                                 const std::string& message) const {
  fs::create_directories(get_result_directory(configuration));
  const AtomicFile file(get_result_path(configuration, source, ".failed"));
  file.write(message + '\n');
  file.commit_overwrite();
}

}  // namespace invert
