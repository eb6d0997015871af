#include "lattice/executor/thread_team.hpp"

#include <omp.h>

#include <exception>

#include "runtime/poll.hpp"

namespace invert {

void ThreadTeam::run(const Job& job) {
  if (thread_count_ == 0) return run_in_parallel_region([&] { run(job); });
  busy_count_.store(thread_count_ - 1, std::memory_order_relaxed);
  submit_job(&job);
  run_chunks(0);
  poll_until([&] { return busy_count_.load(std::memory_order_acquire) == 0; });
}

void ThreadTeam::run_in_parallel_region(const std::function<void()>& work) {
  if (thread_count_ > 0) return work();
  std::exception_ptr failure;  // it may not leave the region
  submitted_count_ = 0;
#pragma omp parallel num_threads(chunk_count_)
  if (omp_get_thread_num() > 0) {
    run_worker_loop(omp_get_thread_num());
  } else {
    thread_count_ = omp_get_num_threads();
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    submit_job(nullptr);
  }
  thread_count_ = 0;
  if (failure) std::rethrow_exception(failure);
}

void ThreadTeam::run_chunks(int thread_index) const {
  for (int chunk = thread_index; chunk < chunk_count_; chunk += thread_count_) (*job_)(chunk);
}

void ThreadTeam::run_worker_loop(int thread_index) {
  for (unsigned completed_count = 0;; ++completed_count) {
    poll_until([&] { return submitted_count_.load(std::memory_order_acquire) != completed_count; });
    if (job_ == nullptr) return;
    run_chunks(thread_index);
    busy_count_.fetch_sub(1, std::memory_order_release);
  }
}

void ThreadTeam::submit_job(const Job* job) {
  job_ = job;
  submitted_count_.fetch_add(1, std::memory_order_release);
}

}  // namespace invert
