// The owner and the thread synchronize through `state_` alone.
#include "comms/transports/progress_thread.hpp"

#include "runtime/clock.hpp"

namespace invert {

ProgressThread::~ProgressThread() {
  wait();
  state_ = kStopping;
  state_.notify_one();
}

void ProgressThread::start(const std::function<void()>& task) {
  task_ = &task;
  state_ = kBusy;
  state_.notify_one();
}

void ProgressThread::wait() {
  while (state_ == kBusy) std::this_thread::yield();
}

// Spins for kSpinDurationNs, which spans the gap between stencil applications, and blocks between solves.
void ProgressThread::run_loop() {
  constexpr std::int64_t kSpinDurationNs = 20'000'000;
  while (true) {
    const std::int64_t deadline_ns = get_host_time_ns() + kSpinDurationNs;
    while (state_ == kIdle && get_host_time_ns() < deadline_ns) std::this_thread::yield();
    state_.wait(kIdle);
    if (state_ == kStopping) return;
    (*task_)();
    state_ = kIdle;
  }
}

}  // namespace invert
