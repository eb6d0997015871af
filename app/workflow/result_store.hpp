// The --output directory, which any number of jobs may share:
//
//   parameters.txt                          those of its first run; all results share them, apart from the layout
//   <configuration>/<source>.h5             a finished task in the layout of that run
//   <configuration>/<source>+<layout>.h5    a finished task in another layout
//   <configuration>/<name>.failed           why the task that would write <name>.h5 has failed
//
// A committed file never changes. Methods with a Communicator are collective and throw a CollectiveError; the others
// are for rank 0 alone.
#pragma once

#include <filesystem>
#include <set>

#include "app/workflow/hdf5_probe.hpp"
#include "app/workflow/merged_record.hpp"

namespace invert {

// Sorts the layout of `options` as the results of its --output have it. Collective.
void adopt_stored_order(Options& options, const Communicator& ranks);

class ResultStore {
 public:
  ResultStore(std::filesystem::path output_directory, const Options& options, const Coord& lattice);

  ResultLayout get_layout(const Source& source) const { return parse_layout(parameters_, source); }
  // Throws if the directory holds results of other parameters.
  void check_parameters() const;
  // Throws if a result of `configuration` has a gauge checksum other than `checksum`.
  void check_gauge(const Configuration& configuration, std::uint64_t checksum) const;

  // The results of a task in all layouts. Throws if a file is damaged or has other parameters.
  std::vector<TaskRecord> read_parts(const Configuration& configuration, const SourceSpec& source) const;
  MergedRecord merge(const Source& source, std::span<const TaskRecord> parts) const;
  // Like read_parts(), but also reads the propagators.
  void verify(const Configuration& configuration, const SourceSpec& source, const Communicator& ranks) const;
  bool has_failed(const Configuration& configuration, const SourceSpec& source) const;

  // Returns the file's name. Only rank 0 needs `record`. If another job has stored the same task meanwhile, that file
  // is kept.
  std::string store(const Configuration& configuration, const SourceSpec& source, TaskRecord record,
                    std::span<const PropagatorDataset> propagators, const Geometry& geometry,
                    const Communicator& ranks) const;
  void record_failure(const Configuration& configuration, const SourceSpec& source, const std::string& message) const;

 private:
  std::filesystem::path get_result_directory(const Configuration& configuration) const;
  // In the layout of this run.
  std::filesystem::path get_result_path(const Configuration& configuration, const SourceSpec& source,
                                        const char* extension) const;
  std::set<std::filesystem::path> list_parts(const Configuration& configuration, const SourceSpec& source) const;
  void check_parameters_match(const std::string& parameters, const std::filesystem::path& location) const;
  void create_manifest() const;

  const Options& options_;
  Coord lattice_;
  std::filesystem::path directory_;
  std::string parameters_;
  mutable std::string first_parameters_;  // of the manifest, once it has been read
  mutable Hdf5Probe probe_;
  // The results of the last configuration, by source, so that its directory is listed only once.
  mutable std::filesystem::path listed_directory_;
  mutable std::map<std::string, std::set<std::filesystem::path>> listed_parts_;
};

}  // namespace invert
