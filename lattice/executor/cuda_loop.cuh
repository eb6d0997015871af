// The GPU's loop over sites. A warp processes 32 sites of one right-hand side; adjacent warps process the others on the
// same sites, and find the links in the cache. Block 0 runs the ControlTask. Read by nvcc: C++20 only.
#pragma once

#include <cub/warp/warp_reduce.cuh>

#include "lattice/executor/cuda_control_task.cuh"
#include "lattice/executor/cuda_sites.hpp"

namespace invert {

// The 32 items and the right-hand side of a warp.
struct WarpTask {
  int row;
  int rhs;

  __device__ WarpTask(int warp, int rhs_count, const Divisor& by_rhs_count)
      : row(warp / by_rhs_count), rhs(warp - row * rhs_count) {}
  // Rows past the last stay as they are.
  __device__ WarpTask apply_direction(const SiteSet& sites) const {
    const int mirrored = get_warp_count(sites.count, 1) - 1 - row;
    WarpTask task = *this;
    if (sites.is_reversed && mirrored >= 0) task.row = mirrored;
    return task;
  }
  __device__ int get_item() const { return row * kWarpSize + threadIdx.x % kWarpSize; }
};

// Counted from the first block after the control block.
__device__ inline int get_warp_index() { return (blockIdx.x - 1) * (blockDim.x / kWarpSize) + threadIdx.x / kWarpSize; }

template <class Formats, class Site, class K>
__device__ __forceinline__ void run_task(const K& kernel, const PartialSums& partials, const WarpTask& task, Site site,
                                         bool exists) {
  // The control task may deactivate task.rhs concurrently, so lane 0 decides for the whole warp.
  if (__shfl_sync(~0U, should_skip(kernel, task.rhs), 0)) return;
  using Result = decltype(kernel(Formats{}, site, 0));
  if constexpr (std::is_void_v<Result>) {
    if (exists) kernel(Formats{}, site, task.rhs);
  } else {
    Result terms{};
    if (exists) terms = kernel(Formats{}, site, task.rhs);
    __shared__ cub::WarpReduce<double>::TempStorage scratch[kBlockThreads / kWarpSize];
#pragma unroll
    for (int k = 0; k < static_cast<int>(terms.size()); ++k) {
      if (k >= partials.sum_count) break;
      const double sum = cub::WarpReduce<double>(scratch[threadIdx.x / kWarpSize]).Sum(static_cast<double>(terms[k]));
      if (threadIdx.x % kWarpSize == 0)
        partials(task.rhs * partials.sum_count + k, partials.first_row + task.row) = sum;
    }
  }
}

template <class K>
constexpr bool kHasControlBlock = requires { K::kRunsControlTask; };

template <class K>
constexpr bool kHasTwoVariants = requires { K::kHasHaloVariant; };

template <class Formats, class K>
constexpr int kResidentBlocks = 1;

template <class Formats, class K>
  requires requires { K::get_min_resident_blocks(Formats::kPrecision); }
constexpr int kResidentBlocks<Formats, K> = K::get_min_resident_blocks(Formats::kPrecision);

template <class Formats, class Site, class K>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks<Formats, K>)
    run_over_sites(const __grid_constant__ K kernel, const __grid_constant__ Launch launch, Divisor by_rhs_count,
                   DeviceTimers* timers) {
  if (blockIdx.x == 0) {
    wait_grid_dependency();
    if (launch.timing.ends_idling && threadIdx.x == 0) {
      const auto idle_since = static_cast<std::int64_t>(timers->busy_until_ns);
      timers->waits.add_idle_time(get_gpu_time_ns() - idle_since,
                                  max(launch.timing.host_sum_ns, timers->summed_at_ns - idle_since));
    }
    if constexpr (kHasControlBlock<K>) run_control_task(launch.control_task, launch.control_task.update, timers);
    return;
  }

  const WarpTask task = WarpTask(get_warp_index(), launch.rhs_count, by_rhs_count).apply_direction(launch.sites);
  const int item = task.get_item();
  const bool exists = item < launch.sites.count;
  const Site site{exists && launch.sites.item_starts != nullptr ? launch.sites.item_starts[item] : item};

  wait_grid_dependency();
  trigger_dependent_launch();
  if (task.row * kWarpSize < launch.sites.count) run_task<Formats>(kernel, launch.partials, task, site, exists);

  constexpr unsigned kLastBlocks = 64;  // the blocks that start last end last, approximately
  if (launch.timing.begins_idling && threadIdx.x == 0 && blockIdx.x + kLastBlocks >= gridDim.x) {
    atomicMax(&timers->busy_until_ns, get_gpu_time_ns());
  }
}

template <class... Parameters, class... Arguments>
void enqueue_kernel(const CudaQueue& queue, void (*function)(Parameters...), int blocks, int threads,
                    const Arguments&... arguments) {
  cudaLaunchAttribute overlap{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{.gridDim = dim3(blocks),
                                  .blockDim = dim3(threads),
                                  .stream = queue.stream,
                                  .attrs = &overlap,
                                  .numAttrs = queue.overlaps_launches ? 1U : 0U};
  check_cuda(cudaLaunchKernelEx(&config, function, arguments...), "launch a kernel");
}

template <class Kernel>
void launch_cuda_kernel(const CudaQueue& queue, const void* kernel, const Launch& launch) {
  const Kernel& typed = *static_cast<const Kernel*>(kernel);
  const LaunchShape shape = get_launch_shape(queue, get_warp_count(launch.sites.count, launch.rhs_count));
  dispatch_formats(typed, [&](auto formats) {
    using F = decltype(formats);
    const auto function = launch.reads_halos ? run_over_sites<F, CudaSite<kHasTwoVariants<Kernel>>, Kernel>
                                             : run_over_sites<F, CudaSite<false>, Kernel>;
    enqueue_kernel(queue, function, shape.blocks, shape.threads, typed, launch, Divisor(launch.rhs_count),
                   queue.timers);
  });
}

template <class Update>
__global__ void run_update(const __grid_constant__ ControlTask task, const __grid_constant__ Update update,
                           DeviceTimers* timers) {
  wait_grid_dependency();
  run_control_task(task, update, timers);
}

template <class Update>
void launch_cuda_update(const CudaQueue& queue, ControlTask task, const void* update) {
  const int thread_count = prepare_control_task(queue, task);
  enqueue_kernel(queue, run_update<Update>, 1, thread_count, task, *static_cast<const Update*>(update), queue.timers);
}

}  // namespace invert
