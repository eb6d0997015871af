// The whole overlap schedule in one launch, for a transport that the GPU drives.
//
// The first warps pack, and each increments the neighbour's counter. The others run the stencil in memory order: a warp
// whose sites read a halo first waits for its counter, while interior warps continue. Blocks start in index order, so
// no waiting warp can starve a packing one. Read by nvcc: C++20 only.
#pragma once

#include "lattice/executor/cuda_loop.cuh"

namespace invert {

struct FusedPlan {
  Divisor by_rhs_count;
  int pack_warps;
  int stencil_warps;
  float wait_weight;      // the weight of one warp's wait time in that of the GPU
  unsigned pause_ns;      // between polls; many warps would otherwise delay the counters' updates
  float pack_ns;          // for each row of warps, if packing is paced
  bool uses_one_variant;  // all warps run the halo variant, which halves the instruction fetches of a short launch
};

template <class Formats, class Pack>
__device__ void pack_and_signal(const Pack& pack, const HaloSignals& signals, const WarpTask& task, int rhs_count,
                                float pack_ns) {
  const int first = task.row * kWarpSize;
  int face = 0;
  while (first >= pack.starts[face + 1]) ++face;
  const int warps = get_warp_count(pack.starts[face + 1] - pack.starts[face], rhs_count);
  const std::uint32_t increment =
      first == pack.starts[face] && task.rhs == 0 ? SignalCounter::kEpochStep - (warps - 1) : 1;

  wait_grid_dependency();
  trigger_dependent_launch();
  if (const auto delay = static_cast<std::int64_t>(pack_ns * (pack.starts[face] / kWarpSize)); delay > 0) {
    const std::int64_t start_ns = get_gpu_time_ns() + delay;
    spin_until([&] { return get_gpu_time_ns() >= start_ns; });
  }
  pack(Formats{}, CudaSite<false>{task.get_item()}, task.rhs);  // packing an inactive rhs is cheaper than a test
  __syncwarp();
  if (threadIdx.x % kWarpSize != 0) return;
  if (signals.is_single_device) {
    signals.remote_counters[face]->add(increment);
  } else if (signals.pack_counters[face].add_and_test_last(increment)) {
    signals.remote_counters[face]->set(*signals.previous_epoch + 1);
  }
}

// Returns the nanoseconds waited.
__device__ inline std::int64_t wait_for_halos(const HaloSignals& signals, unsigned faces, unsigned pause_ns) {
  const int face = threadIdx.x % kWarpSize;
  const std::uint32_t epoch = *signals.previous_epoch + 1;
  SignalCounter* const counter = (faces >> face & 1) != 0 ? signals.local_counters[face] : nullptr;
  const std::int64_t waited =
      spin_until([&] { return __all_sync(~0U, counter == nullptr || counter->test_epoch(epoch)); }, pause_ns);
  __syncwarp();
  return waited;
}

template <class Formats, class Pack, class Kernel>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks<Formats, Kernel>)
    run_fused_stencil(const __grid_constant__ Pack pack, const __grid_constant__ Kernel kernel,
                      const __grid_constant__ Launch launch, FusedPlan plan, DeviceTimers* timers) {
  const bool timed = launch.timing.ends_idling;
  if (blockIdx.x == 0) {
    wait_grid_dependency();
    const std::int64_t start = get_gpu_time_ns();
    run_control_task(launch.control_task, launch.control_task.update, timers, true);
    if (timed && launch.control_task.peer_allreduce && threadIdx.x == 0) {  // counts only the time after the stencil
      const auto stencil_end = static_cast<std::int64_t>(atomicMax(&timers->busy_until_ns, 0));
      if (stencil_end > start) timers->waits.sum_ns += get_gpu_time_ns() - stencil_end;
    }
    return;
  }

  const HaloSignals& signals = launch.control_task.signals;
  const int warp = get_warp_index() - plan.pack_warps;
  if (warp < 0)
    return pack_and_signal<Formats>(pack, signals, {get_warp_index(), launch.rhs_count, plan.by_rhs_count},
                                    launch.rhs_count, plan.pack_ns);

  const WarpTask task = WarpTask(warp, launch.rhs_count, plan.by_rhs_count).apply_direction(launch.sites);
  const Geometry& geometry = kernel.stencil.geometry;
  const int index = task.get_item();
  const bool exists = index < launch.sites.count;
  unsigned faces = exists ? geometry.get_halo_mask(geometry.get_site(kernel.stencil.parity, index).x) : 0;
  for (int distance = 1; distance < kWarpSize; distance *= 2) faces |= __shfl_xor_sync(~0U, faces, distance);

  wait_grid_dependency();
  trigger_dependent_launch();
  if (warp >= plan.stencil_warps) return;
  const std::int64_t waited = faces != 0 ? wait_for_halos(signals, faces, plan.pause_ns) : 0;
  if (faces != 0 || plan.uses_one_variant) {
    run_task<Formats>(kernel, launch.partials, task, CudaSite<true>{index}, exists);
  } else {
    run_task<Formats>(kernel, launch.partials, task, CudaSite<false>{index}, exists);
  }

  if (!timed || threadIdx.x % kWarpSize != 0) return;
  if (waited > 0) atomicAdd(&timers->fused_halo_ns, double{plan.wait_weight} * waited);
  if (warp == plan.stencil_warps - 1) atomicMax(&timers->busy_until_ns, get_gpu_time_ns());
}

// For a kernel on one parity with a member `stencil`, and a pack kernel with `starts` and get_halo_site_bytes().
template <class Pack, class Kernel>
void launch_cuda_fused(const CudaQueue& queue, const void* pack_pointer, const void* kernel_pointer,
                       const Launch& launch) {
  const Pack& pack = *static_cast<const Pack*>(pack_pointer);
  const Kernel& kernel = *static_cast<const Kernel*>(kernel_pointer);
  const int pack_warps = get_warp_count(pack.starts[kFaces], launch.rhs_count);
  const int stencil_warps = get_warp_count(launch.sites.count, launch.rhs_count);
  // The GPU waits as a whole when all warps that read halos do, or as many as it can hold.
  const int resident_warps =
      queue.multiprocessors * Kernel::get_min_resident_blocks(pack.precision) * kBlockThreads / kWarpSize;
  const int waiting_warps = std::min(kernel.stencil.boundary_blocks * launch.rhs_count, resident_warps);
  // Faces that cross PCIe are packed at its rate. If they shared it, all would be late and the host proxy would idle.
  constexpr float kPcieBytesPerNs = 24;
  const auto row_bytes = static_cast<float>(pack.get_halo_site_bytes() * kWarpSize * launch.rhs_count);
  const FusedPlan plan{Divisor(launch.rhs_count),
                       pack_warps,
                       stencil_warps,
                       1.F / waiting_warps,
                       waiting_warps > queue.multiprocessors ? 100U : 0U,
                       launch.control_task.signals.host_proxy != nullptr ? row_bytes / kPcieBytesPerNs : 0,
                       stencil_warps <= resident_warps / 2};
  const LaunchShape shape = get_launch_shape(queue, pack_warps + stencil_warps);
  dispatch_formats(kernel, [&](auto formats) {
    enqueue_kernel(queue, run_fused_stencil<decltype(formats), Pack, Kernel>, shape.blocks, shape.threads, pack, kernel,
                   launch, plan, queue.timers);
  });
}

}  // namespace invert
