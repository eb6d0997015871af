// A thread on a spare core that runs one task at a time. MPI makes progress only inside its calls, so a transfer needs
// this thread to proceed while all others compute.
#pragma once

#include <atomic>
#include <functional>
#include <thread>

namespace invert {

class ProgressThread {
 public:
  ProgressThread() : thread_([this] { run_loop(); }) {}
  ~ProgressThread();

  // The caller must not call MPI until wait() returns.
  void start(const std::function<void()>& task);
  void wait();

 private:
  enum State { kIdle, kBusy, kStopping };
  void run_loop();

  const std::function<void()>* task_ = nullptr;
  std::atomic<State> state_ = kIdle;
  std::jthread thread_;
};

}  // namespace invert
