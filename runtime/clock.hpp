// The host's monotonic clock.
#pragma once

#include <chrono>
#include <cstdint>

namespace invert {

inline std::int64_t get_host_time_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline double get_seconds_since(std::int64_t start_ns) {
  return 1e-9 * static_cast<double>(get_host_time_ns() - start_ns);
}

}  // namespace invert
