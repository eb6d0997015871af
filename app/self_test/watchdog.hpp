// A timeout for calls that cannot be interrupted, such as those of MPI.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace invert {

// Calls `on_timeout` on its own thread at `deadline`, unless it is destroyed first. The destructor joins that thread.
class Watchdog {
 public:
  Watchdog(std::chrono::steady_clock::time_point deadline, std::function<void()> on_timeout)
      : thread_([deadline, on_timeout = std::move(on_timeout)](const std::stop_token& stop) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any().wait_until(lock, stop, deadline, [] { return false; });
          if (!stop.stop_requested()) on_timeout();
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace invert
