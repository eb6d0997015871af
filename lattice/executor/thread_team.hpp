// An OpenMP thread team that runs jobs of `chunk_count` chunks. Opening a parallel region takes microseconds and system
// calls, so a sequence of short jobs keeps one open.
#pragma once

#include <atomic>
#include <functional>

#include "runtime/cache_line.hpp"

namespace invert {

class ThreadTeam {
 public:
  using Job = std::function<void(int chunk)>;

  explicit ThreadTeam(int chunk_count) : chunk_count_(chunk_count) {}

  int get_chunk_count() const { return chunk_count_; }
  // Returns when all chunks are done. `job` must not throw.
  void run(const Job& job);
  // Runs `work` on this thread, while the others spin in wait for its jobs. Calls may be nested.
  void run_in_parallel_region(const std::function<void()>& work);

 private:
  void run_chunks(int thread_index) const;
  void run_worker_loop(int thread_index);
  void submit_job(const Job* job);

  int chunk_count_;
  int thread_count_ = 0;      // of the open region, or zero; OpenMP may grant fewer than chunk_count_
  const Job* job_ = nullptr;  // null ends the worker loops
  std::atomic<unsigned> submitted_count_ = 0;
  alignas(kCacheLineBytes) std::atomic<int> busy_count_ = 0;
};

}  // namespace invert
