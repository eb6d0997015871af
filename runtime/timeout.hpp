// Calls into a library that may never return.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <thread>

namespace invert {

// Runs `work` on a new thread, and rethrows its exception. After `timeout` it abandons the thread and returns false, so
// `work` must own everything that it uses.
inline bool run_with_timeout(std::function<void()> work, std::chrono::duration<double> timeout) {
  std::packaged_task<void()> task(std::move(work));
  std::future<void> result = task.get_future();
  std::thread(std::move(task)).detach();
  if (result.wait_for(timeout) == std::future_status::timeout) return false;
  result.get();
  return true;
}

}  // namespace invert
