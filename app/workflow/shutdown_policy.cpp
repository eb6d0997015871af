#include "app/workflow/shutdown_policy.hpp"

#include <atomic>
#include <csignal>

#include "runtime/clock.hpp"

namespace invert {
namespace {

std::atomic<bool> is_signalled = false;
std::int64_t start_ns = 0;

}  // namespace

void install_signal_handlers() {
  start_ns = get_host_time_ns();
  std::signal(SIGUSR1, [](int /*signal*/) { is_signalled = true; });
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file sizes then fails a write, as a full disk does
}

bool ShutdownPolicy::has_time_for(double seconds) {
  if (is_stopped()) return false;
  const bool is_requested = is_signalled && (has_written_file_ || !writes_files_);
  const bool is_late = time_limit_ && get_seconds_since(start_ns) + seconds >= *time_limit_;
  const double cause = ranks_.max(is_requested ? 2 : (is_late ? 1 : 0));
  if (cause > 0) reason_ = cause == 2 ? "SIGUSR1" : "--time-limit";
  return !is_stopped();
}

}  // namespace invert
