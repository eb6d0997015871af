#include "app/workflow/task_source.hpp"

#include <fmt/format.h>

#include <random>

#include "io/raw_file.hpp"

namespace invert {

std::string get_source_path(const SourceSpec& source, const Configuration& configuration) {
  if (source.kind != Source::kField) return "";
  std::string path = source.path;
  for (std::size_t start = 0; (start = path.find("{}", start)) != std::string::npos; start += configuration.name.size())
    path.replace(start, 2, configuration.name);
  return std::filesystem::path(source.directory) / path;
}

// The standard specifies the output of this engine and seed sequence, but not that of its distributions.
Source locate_source(const SourceSpec& source, const Options& options, const Coord& lattice,
                     std::uint64_t gauge_checksum) {
  Source located = static_cast<const Source&>(source);
  if (!source.draw) return located;
  std::seed_seq seed{options.seed, options.seed >> 32, gauge_checksum, gauge_checksum >> 32,
                     static_cast<std::uint64_t>(*source.draw)};
  std::mt19937_64 engine(seed);
  for (int mu = 0; mu < kDims; ++mu) {
    const int margin = mu == kTime && options.get_time_boundary() == TimeBoundary::kOpen ? 1 : 0;
    const int coordinate = margin + static_cast<int>(engine() % (lattice[mu] - 2 * margin));
    if (mu == kTime || source.kind != Source::kZ2) located.position[mu] = coordinate;
  }
  return located;
}

SourceFile read_source_file(Job& job, const SourceSpec& source, const Configuration& configuration) {
  const std::string path = get_source_path(source, configuration);
  SourceFile file{api::Propagator(job.lattice, true), 0, get_file_fingerprint(path)};
  job.ranks.run_and_propagate_errors([&] {
    try {
      job.probe.check_source_file(path, source.dataset, job.geometry);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("{}: {}", path, error.what()));
    }
  });
  file.checksum = file.values.load(path, source.dataset);
  return file;
}

}  // namespace invert
