#include "app/workflow/preflight.hpp"

#include <fmt/format.h>

#include <set>

#include "app/report/report_file.hpp"
#include "app/workflow/saved_gauge.hpp"
#include "io/atomic_file.hpp"
#include "io/raw_file.hpp"

namespace invert {
namespace {

namespace fs = std::filesystem;

fs::path get_canonical_path(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); }

fs::path find_existing_ancestor(const fs::path& path) {
  fs::path ancestor = get_canonical_path(path);
  while (!fs::exists(ancestor)) ancestor = ancestor.parent_path();
  return ancestor;
}

// A dry run has not created the --output directory, in which `path` may lie.
fs::path get_probe_path(const fs::path& path, const Options& options) {
  const bool in_uncreated_directory = options.dry_run && options.output && !fs::exists(*options.output) &&
                                      (get_canonical_path(*options.output) / "")
                                          .string()
                                          .starts_with((get_canonical_path(path).parent_path() / "").string());
  return in_uncreated_directory ? find_existing_ancestor(path) / path.filename() : path;
}

// Goes through the steps of committing a file beside `path`. Collective.
void check_committable(const fs::path& path, bool all_ranks_write, const Options& options, const Communicator& ranks) {
  std::optional<AtomicFile> probe;
  ranks.run_on_root([&] { probe.emplace(get_probe_path(path, options)).check_hard_links(); });
  const std::string temporary_path = ranks.broadcast(probe ? probe->get_temporary_path().string() : "");
  ranks.run_and_propagate_errors([&] {
    try {
      if (all_ranks_write || ranks.is_root()) RawFile(temporary_path, RawFile::kUpdate).flush_to_disk();
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("rank {} cannot write {}, which must be on a shared file system: {}",
                                           ranks.get_rank(), path.string(), error.what()));
    }
  });
}

void create_output_directory(const std::string& directory, bool is_dry_run) {
  const fs::path existing = find_existing_ancestor(directory);
  if (!fs::is_directory(existing)) {
    throw std::runtime_error(fmt::format("--output {}: {} is not a directory", directory, existing.string()));
  }
  if (!is_dry_run) fs::create_directories(directory);
}

// An earlier job may have saved some of the fields. Their checksums are compared once the fields are loaded.
void check_existing_saves(const std::vector<Configuration>& configurations, const Coord& lattice) {
  Hdf5Probe probe;
  for (const Configuration& configuration : configurations) {
    if (fs::exists(fs::symlink_status(configuration.get_save_path()))) read_saved_header(configuration, lattice, probe);
  }
}

void check_report(const std::string& report_path, const Options& options,
                  const std::vector<Configuration>& configurations) {
  const ReportFile file(report_path);
  if (file.is_stream()) return;
  const fs::path report = get_canonical_path(file.get_path());
  const auto check_distinct = [&](const std::optional<std::string>& path) {
    if (path && get_canonical_path(*path) == report)
      throw std::runtime_error(fmt::format("--report would replace {}", *path));
  };
  check_distinct(options.input_file);
  if (options.output) check_distinct(fs::path(*options.output) / "parameters.txt");
  for (const Configuration& configuration : configurations) {
    check_distinct(configuration.path);
    check_distinct(configuration.save_path);
  }
  const AtomicFile probe(get_probe_path(file.get_path(), options));
}

}  // namespace

void check_outputs(const Options& options, const std::vector<Configuration>& configurations, const Coord& lattice,
                   const Communicator& ranks) {
  ranks.run_on_root([&] {
    if (options.output) create_output_directory(*options.output, options.dry_run);
    if (options.save_gauge) check_existing_saves(configurations, lattice);
    if (options.report) check_report(*options.report, options, configurations);
  });
  if (options.output) check_committable(fs::path(*options.output) / "results", options.save_propagator, options, ranks);
  std::set<fs::path> checked_directories;
  for (const Configuration& configuration : configurations) {
    if (!configuration.save_path) continue;
    const fs::path path = *configuration.save_path;
    if (checked_directories.contains(path.parent_path()) || ranks.all(!ranks.is_root() || fs::exists(path))) continue;
    check_committable(path, true, options, ranks);
    checked_directories.insert(path.parent_path());
  }
}

double query_free_disk_bytes(const std::string& path) {
  return static_cast<double>(fs::space(find_existing_ancestor(path)).available);
}

}  // namespace invert
