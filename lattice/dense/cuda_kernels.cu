// Launches the dense kernels on a GPU, where several threads cooperate on each block.
#include "lattice/dense/block_inverse.hpp"
#include "lattice/dense/cuda_block_product.cuh"
#include "lattice/executor/cuda_loop.cuh"

namespace invert {
namespace {

struct ThreadBlockTeam {
  static constexpr int kRowThreads = 16;
  static constexpr int kColumnThreads = 16;
  int first_row;
  int first_column;

  INVERT_INLINE void synchronize() const {
#if defined(__CUDA_ARCH__)
    __syncthreads();
#endif
  }
};

__global__ void invert_blocks(const __grid_constant__ InvertBlocks kernel) {
  __shared__ InvertBlocks::Scratch scratch;
  const int thread = threadIdx.x;
  wait_grid_dependency();
  kernel.run(ThreadBlockTeam{thread % ThreadBlockTeam::kRowThreads, thread / ThreadBlockTeam::kRowThreads}, blockIdx.x,
             scratch);
}

constexpr int divide_up(std::int64_t dividend, int divisor) {
  return static_cast<int>((dividend + divisor - 1) / divisor);
}

template <class Visit>
void select_bool(bool value, Visit visit) {
  value ? visit(std::true_type{}) : visit(std::false_type{});
}

// A warp takes at least this many steps in depth, to amortise the addition of its sums to those of the others.
constexpr int kMinStepCount = 12;

template <int RowTiles>
void launch_product(const CudaQueue& queue, const BlockProduct& product, const SiteSet& blocks) {
  ProductTiling tiling{blocks, divide_up(product.rows, RowTiles * kMmaRows),
                       divide_up(product.columns, kColumnTiles * kMmaColumns), 1};
  const int step_count = product.term_count * divide_up(product.depth, kDepthStep);
  while (tiling.warps_per_tile < kProductWarps && step_count >= 2 * tiling.warps_per_tile * kMinStepCount)
    tiling.warps_per_tile *= 2;
  const int block_count =
      divide_up(std::int64_t{blocks.count} * product.part_count * tiling.row_tile_count * tiling.column_tile_count,
                kProductWarps / tiling.warps_per_tile);
  select_bool(product.a.is_half, [&](auto is_half_a) {
    select_bool(product.b.is_half, [&](auto is_half_b) {
      select_bool(product.is_adjoint, [&](auto is_adjoint) {
        enqueue_kernel(queue,
                       multiply_blocks<RowTiles, decltype(is_half_a)::value, decltype(is_half_b)::value,
                                       decltype(is_adjoint)::value>,
                       block_count, kProductWarps * kWarpSize, product, tiling);
      });
    });
  });
}

}  // namespace

template <>
void launch_cuda_kernel<BlockProduct>(const CudaQueue& queue, const void* kernel, const Launch& launch) {
  const auto& product = *static_cast<const BlockProduct*>(kernel);
  // The tile with fewer rows of padding.
  3 * divide_up(product.rows, 3 * kMmaRows) <= 2 * divide_up(product.rows, 2 * kMmaRows)
      ? launch_product<3>(queue, product, launch.sites)
      : launch_product<2>(queue, product, launch.sites);
}

template <>
void launch_cuda_kernel<InvertBlocks>(const CudaQueue& queue, const void* kernel, const Launch& launch) {
  enqueue_kernel(queue, invert_blocks, launch.sites.count,
                 ThreadBlockTeam::kRowThreads * ThreadBlockTeam::kColumnThreads,
                 *static_cast<const InvertBlocks*>(kernel));
}

}  // namespace invert
