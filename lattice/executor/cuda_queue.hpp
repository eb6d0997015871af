// The entry to the CUDA kernels, for code that nvcc does not compile. Read by nvcc: C++20 only.
#pragma once

#include "lattice/executor/launch.hpp"
#include "runtime/cuda_stream.hpp"

namespace invert {

constexpr int kWarpSize = 32;
constexpr int kBlockThreads = 128;

// In device memory, with times from the GPU's clock.
struct DeviceTimers {
  unsigned long long busy_until_ns;  // the type of atomicMax
  std::int64_t summed_at_ns;         // when the last peer allreduce ended
  WaitTimes waits;
  double fused_halo_ns;  // fractional nanoseconds to be added to waits.halo_ns
};

struct CudaQueue {
  cudaStream_t stream;
  int multiprocessors;
  bool overlaps_launches;
  DeviceTimers* timers;
};

struct LaunchShape {
  int blocks;  // including the control block
  int threads;
};

constexpr int get_warp_count(int sites, int rhs_count) { return (sites + kWarpSize - 1) / kWarpSize * rhs_count; }

// Few warps are spread over as many multiprocessors as there are.
inline LaunchShape get_launch_shape(const CudaQueue& queue, int warps) {
  const int block_warps = std::clamp(warps / queue.multiprocessors, 1, kBlockThreads / kWarpSize);
  return {1 + std::max(1, (warps + block_warps - 1) / block_warps), block_warps * kWarpSize};
}

// Whether this GPU runs kernels that were compiled with programmatic dependent launch.
bool supports_dependent_launch();

// Reduces a long table of partial sums in a launch of its own and removes it from `task`. Returns the threads that the
// rest of the task needs.
int prepare_control_task(const CudaQueue& queue, ControlTask& task);

}  // namespace invert
