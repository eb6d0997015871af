// The parameters of a kernel launch, and the entry points by which executors reach compiled kernels.
// Read by nvcc: C++20 only.
#pragma once

#include "comms/signals.hpp"
#include "lattice/executor/convergence.hpp"

namespace invert {

// A table of partial sums. A launch fills one row for each thread or warp, and the rows are added in order, so the
// total has the same bits every time. Value number rhs * sum_count + k is sum k of that right-hand side.
struct PartialSums {
  double* data = nullptr;
  int capacity = 0;  // rows
  int first_row = 0;
  int sum_count = 0;  // how many of the kernel's sums are needed

  INVERT_INLINE double& operator()(int value, int row) const { return data[std::ptrdiff_t{value} * capacity + row]; }
};

// Serial work that accompanies a kernel and is independent of it. A GPU runs it in an extra block, which takes it off
// the critical path and saves a launch. The members are processed in this order.
struct ControlTask {
  // totals[v] = sum of partials(v, row), for v < value_count and row < row_count.
  PartialSums partials;
  int row_count = 0;
  int value_count = 0;
  double* totals = nullptr;
  // The device parts of a transport; only a GPU has any.
  HaloSignals signals;
  PeerAllreduce peer_allreduce;
  NormUpdate update;  // reads `totals`

  bool is_empty() const { return value_count == 0 && !signals && !peer_allreduce && update.rhs_count == 0; }
};

// The idle time between the kernels of a stencil schedule is communication that was not overlapped.
struct TimerFlags {
  bool ends_idling = false;
  bool begins_idling = false;
  std::int64_t host_sum_ns = 0;  // the part of the idle time ending here that the host spent in an allreduce
};

struct Launch {
  SiteSet sites;
  int rhs_count = 1;
  PartialSums partials;
  ControlTask control_task;
  TimerFlags timing;
  bool reads_halos = false;
};

struct WaitTimes {
  std::int64_t halo_ns = 0;
  std::int64_t sum_ns = 0;

  // Up to `allreduce_ns` of `idle_ns` count for the allreduce, and the rest for the halos.
  INVERT_INLINE void add_idle_time(std::int64_t idle_ns, std::int64_t allreduce_ns) {
    if (idle_ns <= 0) return;
    const std::int64_t for_sum = allreduce_ns < idle_ns ? allreduce_ns : idle_ns;
    sum_ns += for_sum;
    halo_ns += idle_ns - for_sum;
  }
};

enum class InstructionSet { kSimd128, kAvx2, kAvx512, kAvx512Vnni };
struct CudaQueue;

// The entry points, which instantiate.hpp defines in the module of each kernel. Their `void` pointers point to the
// template arguments.

// Processes chunk `chunk` of the launch, and stores its row of partial sums.
template <InstructionSet Set, class Kernel>
void run_cpu_chunk(const void* kernel, const Launch& launch, int chunk, int chunk_count);
template <class Kernel>
void launch_cuda_kernel(const CudaQueue& queue, const void* kernel, const Launch& launch);
template <class Pack, class Kernel>
void launch_cuda_fused(const CudaQueue& queue, const void* pack, const void* kernel, const Launch& launch);
template <class Update>
void launch_cuda_update(const CudaQueue& queue, ControlTask task, const void* update);

}  // namespace invert
