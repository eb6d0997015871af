// Control tasks that run in a launch of their own.
#include "lattice/executor/instantiate.hpp"

namespace invert {
namespace {

constexpr int kControlTaskThreads = 512;
constexpr int kMinLongTableSize =
    1 << 15;  // one block takes longer over this many partial sums than another launch does

// One block for each value.
__global__ void add_long_partials(const __grid_constant__ ControlTask task) {
  ControlTask value_task = task;
  value_task.partials.data = &task.partials(blockIdx.x, 0);
  value_task.totals += blockIdx.x;
  value_task.value_count = 1;
  wait_grid_dependency();
  trigger_dependent_launch();
  add_partials(value_task);
}

}  // namespace

bool supports_dependent_launch() {
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, add_long_partials),
             "find kernels for this GPU (see CMAKE_CUDA_ARCHITECTURES)");
  return attributes.ptxVersion >= 90;
}

int prepare_control_task(const CudaQueue& queue, ControlTask& task) {
  if (task.value_count > 1 && task.row_count >= kControlTaskThreads &&
      task.row_count * task.value_count > kMinLongTableSize) {
    enqueue_kernel(queue, add_long_partials, task.value_count, kControlTaskThreads / 2, task);
    task.value_count = 0;
  }
  return std::clamp(task.row_count * task.value_count / (16 * kWarpSize) * kWarpSize, kWarpSize, kControlTaskThreads);
}

INVERT_INSTANTIATE_UPDATE(NormUpdate);

}  // namespace invert
