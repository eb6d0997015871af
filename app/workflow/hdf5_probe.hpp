// Damaged metadata can crash or hang the HDF5 library, so a subprocess reads each file first. One subprocess serves
// all files until one of them fails.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "lattice/geometry.hpp"

namespace invert {

// `invert --probe-hdf5` is that subprocess. It is not for users, and does not initialise MPI.
constexpr std::string_view kProbeFlag = "--probe-hdf5";
void serve_probe_requests();

enum class ProbedFile { kGauge, kResult, kSource };

// For one thread at a time. A check throws if the same reads would crash or hang this process, and leaves any other
// error for the caller's own read to report.
class Hdf5Probe {
 public:
  Hdf5Probe() = default;
  Hdf5Probe(const Hdf5Probe&) = delete;
  Hdf5Probe& operator=(const Hdf5Probe&) = delete;
  ~Hdf5Probe() { stop_subprocess(); }

  // Opens a gauge file of any format and, if `block` is given, reads it.
  void check_gauge_file(const std::string& path, const std::optional<Geometry>& block = std::nullopt) {
    send_request(path, ProbedFile::kGauge, block);
  }
  void check_result_file(const std::string& path) { send_request(path, ProbedFile::kResult, std::nullopt); }
  void check_source_file(const std::string& path, const std::string& dataset, const Geometry& block) {
    send_request(path, ProbedFile::kSource, block, dataset);
  }

 private:
  void send_request(const std::string& path, ProbedFile kind, const std::optional<Geometry>& block,
                    const std::string& dataset = "");
  void start_subprocess();
  void stop_subprocess();

  pid_t subprocess_ = 0;
  int socket_ = -1;
};

}  // namespace invert
