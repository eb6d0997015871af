// Runs a ControlTask (launch.hpp) in one thread block: reduction, signals and allreduce, then the update.
// Read by nvcc: C++20 only.
#pragma once

#include <cuda_runtime.h>

#include <cuda/ptx>

#include "lattice/executor/cuda_queue.hpp"

namespace invert {

// A kernel may be scheduled before the one ahead of it has finished, and must not touch its data before this call.
__device__ inline void wait_grid_dependency() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

__device__ inline void trigger_dependent_launch() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

__device__ inline std::int64_t get_gpu_time_ns() {
  return static_cast<std::int64_t>(cuda::ptx::get_sreg_globaltimer());
}

// Sums task.partials into task.totals. Each value has a group of `group_size` = 2^k threads, which stride over the
// rows. Each warp then reduces its threads' sums, and the first thread of the group those of the warps.
__device__ inline void add_partials(const ControlTask& task) {
  __shared__ double warp_sums[kWarpSize];  // a block has no more warps than that
  const int thread_count = blockDim.x;
  const int group_size = 1 << (31 - __clz(max(1, thread_count / task.value_count)));
  const int group_rank = threadIdx.x % group_size;
  for (int first = 0; first < task.value_count; first += thread_count) {
    const int value = first + threadIdx.x / group_size;
    double sum = 0;
    if (value < task.value_count) {
#pragma unroll 16
      for (int row = group_rank; row < task.row_count; row += group_size) sum += task.partials(value, row);
    }
    for (int distance = min(group_size, kWarpSize) / 2; distance > 0; distance /= 2)
      sum += __shfl_xor_sync(~0U, sum, distance);
    if (threadIdx.x % kWarpSize == 0) warp_sums[threadIdx.x / kWarpSize] = sum;
    __syncthreads();
    if (value < task.value_count && group_rank == 0) {
      for (int warp = 1; warp < group_size / kWarpSize; ++warp) sum += warp_sums[threadIdx.x / kWarpSize + warp];
      task.totals[value] = sum;
    }
    __syncthreads();
  }
}

// Returns the nanoseconds waited. Traps after `kSpinTimeoutNs`, so that a failed peer cannot hang the GPU.
template <class Done>
__device__ std::int64_t spin_until(Done done, unsigned pause_ns = 0) {
  constexpr std::int64_t kSpinTimeoutNs = 60'000'000'000;
  if (done()) return 0;
  const std::int64_t start = get_gpu_time_ns();
  for (unsigned polls = 1; !done(); ++polls) {
    if (pause_ns > 0) __nanosleep(pause_ns);
    if (polls % 1024 == 0 && get_gpu_time_ns() - start > kSpinTimeoutNs) __trap();
  }
  return get_gpu_time_ns() - start;
}

// One loop for both signals, so that the lanes of a warp do not block each other.
__device__ inline void forward_proxy_signals(const HaloSignals& signals, int face, std::uint32_t epoch) {
  bool packed = false;
  spin_until([&] {
    if (!packed) {
      packed = signals.remote_counters[face]->test_epoch(epoch);
      if (packed) signals.host_proxy->packed[face].set(epoch);
      return false;
    }
    if (!signals.host_proxy->arrived[face].test_epoch(epoch)) return false;
    signals.local_counters[face]->set(epoch, true);
    return true;
  });
}

// Sends all halo signals and allreduce values before the first wait, so that peers cannot deadlock.
__device__ inline void signal_and_wait(const HaloSignals& signals, const PeerAllreduce& sum, bool sends_signal,
                                       DeviceTimers* timers) {
  const int thread = threadIdx.x;
  const std::uint32_t halo_epoch = signals ? *signals.previous_epoch + 1 : 0;
  const std::uint32_t sum_epoch = sum ? *sum.epoch_counter + 1 : 0;
  const bool has_face = signals && thread < kFaces && signals.local_counters[thread] != nullptr;
  // The last threads run the allreduce, so that with several warps its stores are concurrent with the halo signals.
  const int first_peer = blockDim.x - 1 - thread;

  if (has_face && sends_signal) signals.remote_counters[thread]->set(halo_epoch, signals.is_single_device);
  for (int peer = first_peer; peer < sum.ranks; peer += blockDim.x) sum.put_values(peer, sum_epoch);
  __syncwarp();
  for (int peer = first_peer; peer < sum.ranks; peer += blockDim.x)
    spin_until([&] { return sum.test_slot(peer, sum_epoch); });
  if (sum && first_peer == 0) timers->summed_at_ns = get_gpu_time_ns();
  if (has_face && signals.host_proxy != nullptr) {
    forward_proxy_signals(signals, thread, halo_epoch);
  } else if (has_face) {
    const std::int64_t waited = spin_until([&] { return signals.local_counters[thread]->test_epoch(halo_epoch); });
    if (waited > 0) (*signals.waits)[thread] += waited;
  }
  __syncthreads();
  for (int i = thread; i < sum.count; i += blockDim.x) sum.reduce_slots(i, sum_epoch);
  if (thread == 0 && signals) *signals.current_epoch = halo_epoch;
  if (thread == 0 && sum) *sum.epoch_counter = sum_epoch;
  __syncthreads();
}

// The loads of an update depend on one another, and from L2 they would outlast a small stencil kernel.
template <class State>
__device__ void prefetch_states(const PerRhs<State>& states, int rhs_count) {
  constexpr unsigned kSectorBytes = 32;
  for (unsigned byte = threadIdx.x * kSectorBytes; byte < static_cast<unsigned>(rhs_count * states.stride);
       byte += blockDim.x * kSectorBytes)
    asm volatile("prefetch.global.L1 [%0];" ::"l"(reinterpret_cast<const std::byte*>(states.first) + byte));
}

// `update` replaces task.update. Where ranks share the GPU, the dependent launch is triggered only after the wait for
// the peers, since its blocks could starve their kernels. If `is_fused`, the packing warps send the signals.
template <class Update>
__device__ __forceinline__ void run_control_task(const ControlTask& task, const Update& update, DeviceTimers* timers,
                                                 bool is_fused = false) {
  const bool waits_for_peers = task.signals || task.peer_allreduce;
  const bool may_block_peer = task.signals ? task.signals.ranks_per_device > 1 : waits_for_peers;
  if (!may_block_peer) trigger_dependent_launch();
  prefetch_states(update.state, update.rhs_count);
  if (task.value_count > 0) add_partials(task);
  if (waits_for_peers) signal_and_wait(task.signals, task.peer_allreduce, !is_fused, timers);
  if (may_block_peer) trigger_dependent_launch();
  for (int rhs = threadIdx.x; rhs < update.rhs_count; rhs += blockDim.x)
    update(rhs, task.totals + rhs * task.partials.sum_count);
}

}  // namespace invert
