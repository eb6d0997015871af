// The messages that a rank has sent, the time that it has waited for others, and the results of a transport benchmark.
// Read by nvcc: C++20 only.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "comms/coord.hpp"

namespace invert {

struct MessageCounters {
  std::int64_t count = 0;
  std::int64_t bytes = 0;
  std::int64_t wait_ns = 0;

  void add(std::size_t message_bytes, std::int64_t ns = 0) { add({1, static_cast<std::int64_t>(message_bytes), ns}); }
  void add(const MessageCounters& other) {
    count += other.count;
    bytes += other.bytes;
    wait_ns += other.wait_ns;
  }
};

struct CommStatistics {
  std::array<MessageCounters, kFaces> halos;  // the waits for the faces of one exchange are concurrent
  MessageCounters iteration_sums;             // allreduces of the transport; only the wait that was not overlapped
  MessageCounters blocking_sums;              // MPI_Allreduce, at reliable updates and checks
  std::int64_t halo_wait_ns = 0;              // not overlapped with computation

  void add(const CommStatistics& other) {
    for (int face = 0; face < kFaces; ++face) halos[face].add(other.halos[face]);
    iteration_sums.add(other.iteration_sums);
    blocking_sums.add(other.blocking_sums);
    halo_wait_ns += other.halo_wait_ns;
  }

  std::int64_t get_halo_bytes() const {
    std::int64_t bytes = 0;
    for (const MessageCounters& face : halos) bytes += face.bytes;
    return bytes;
  }
};

struct CommBenchmarkPoint {
  std::size_t bytes;
  double seconds;  // on the slowest rank
};

struct CommBenchmarkResult {
  std::vector<CommBenchmarkPoint> exchanges;  // bytes per face, for the two faces of one dimension
  std::vector<CommBenchmarkPoint> sums;       // empty on one rank
};

}  // namespace invert
