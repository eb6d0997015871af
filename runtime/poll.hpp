// Host-side polling for a condition that another process or thread sets.
#pragma once

#include <thread>

namespace invert {

// After kSpinPollCount polls, calls `on_idle` and yields between polls, since the awaited thread may need this core.
template <class Predicate, class OnIdle>
void poll_until(Predicate is_done, OnIdle on_idle) {
  constexpr int kSpinPollCount = 256;
  for (int poll_count = 0; !is_done();) {
    if (poll_count < kSpinPollCount) {
      ++poll_count;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    } else {
      on_idle();
      std::this_thread::yield();
    }
  }
}

template <class Predicate>
void poll_until(Predicate is_done) {
  poll_until(is_done, [] {});
}

}  // namespace invert
