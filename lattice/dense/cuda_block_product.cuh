// BlockProduct on tensor cores. A warp computes a tile of 16 RowTiles rows and 12 columns, with operands that it loads
// straight into registers. Several warps share the terms or the depth of a tile, and add their sums in order.
//
// An mma of shape m16n8k8 multiplies 16 rows and 4 complex entries of op(a), with the real parts in its first four
// columns, by 4 complex columns of b, expanded to [re im; -im re]. The thread of lane 4 g + t supplies rows 2 g and
// 2 g + 1 at depth t, and receives those rows of column t. Its operands have 8 bits of exponent, so b needs no scale.
// Read by nvcc: C++20 only.
#pragma once

#include "lattice/dense/block_product.hpp"
#include "lattice/executor/cuda_control_task.cuh"

namespace invert {

constexpr int kProductWarps = 8;  // of a thread block
constexpr int kMmaRows = 16;
constexpr int kMmaColumns = 4;
constexpr int kColumnTiles = 3;
constexpr int kDepthStep = 8;  // two mma, for one pair of entries in each thread

struct ProductTiling {
  SiteSet blocks;
  int row_tile_count;
  int column_tile_count;
  int warps_per_tile;  // divides kProductWarps
};

// To the 11 bits of TF32.
__device__ __forceinline__ Complex<float> round_operand(const Complex<float>& z) {
  const auto round = [](float x) { return __uint_as_float((__float_as_uint(x) + 0x1000) & 0xFFFFE000); };
  return {round(z.re), round(z.im)};
}

// `b` is this thread's column of the expanded matrix.
__device__ __forceinline__ void run_mma(ComplexPair& sums, const Complex<float>& upper, const Complex<float>& lower,
                                        const Complex<float>& b) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(sums.first.re), "+f"(sums.first.im), "+f"(sums.second.re), "+f"(sums.second.im)
      : "r"(__float_as_uint(upper.re)), "r"(__float_as_uint(lower.re)), "r"(__float_as_uint(upper.im)),
        "r"(__float_as_uint(lower.im)), "r"(__float_as_uint(b.re)), "r"(__float_as_uint(b.im)));
#else
  const auto shuffle = [](const Complex<float>& z, int lane) {
    return Complex<float>{__shfl_sync(~0U, z.re, lane), __shfl_sync(~0U, z.im, lane)};
  };
  const int lane = threadIdx.x % kWarpSize;
  for (int k = 0; k < 4; ++k) {
    const Complex<float> factor = conj(shuffle(b, 8 * (lane % 4) + k));
    sums = {add_product(sums.first, shuffle(upper, lane / 4 * 4 + k), factor),
            add_product(sums.second, shuffle(lower, lane / 4 * 4 + k), factor)};
  }
#endif
}

// An `a` in single precision takes three products, of the leading and trailing bits of both operands.
template <bool IsHalfA>
__device__ __forceinline__ void add_mma_product(ComplexPair& sums, const ComplexPair& a, const Complex<float>& b) {
  const Complex<float> b_high = round_operand(b);
  if constexpr (IsHalfA) {
    run_mma(sums, a.first, a.second, b_high);
  } else {
    const ComplexPair high{round_operand(a.first), round_operand(a.second)};
    run_mma(sums, a.first - high.first, a.second - high.second, b_high);
    run_mma(sums, high.first, high.second, b - b_high);
    run_mma(sums, high.first, high.second, b_high);
  }
}

// Adds one term at the depths first_k, first_k + k_stride, ... Indices past the end are clamped rather than branched
// on, so that the loads of several steps can be in flight.
template <int RowTiles, bool IsHalfA, bool IsHalfB, bool IsAdjoint>
__device__ __forceinline__ void add_term(ComplexPair (&sums)[RowTiles][kColumnTiles], const BlockProduct& product,
                                         const BlockArray& a, const BlockArray& b, int first_row, int first_column,
                                         int first_k, int k_stride) {
  const int group = threadIdx.x % kWarpSize / 4;
#pragma unroll 2
  for (int step_k = first_k; step_k < product.depth; step_k += k_stride) {
    const int thread_k = step_k + 2 * (threadIdx.x % 4);
    const int k = min(thread_k, product.depth - 2);
    ComplexPair b_values[kColumnTiles];
#pragma unroll
    for (int j = 0; j < kColumnTiles; ++j) {
      const int column = min(first_column + j * kMmaColumns + group / 2, product.columns - 1);
      const ComplexPair pair = b.load_pair<IsHalfB>(column * b.column_stride + k);
      const auto expand = [&](const Complex<float>& z) {
        return thread_k != k ? Complex<float>{0, 0} : (group % 2 == 0 ? conj(z) : Complex<float>{z.im, z.re});
      };
      b_values[j] = {expand(pair.first), expand(pair.second)};
    }
#pragma unroll
    for (int i = 0; i < RowTiles; ++i) {
      const int row = min(first_row + i * kMmaRows + 2 * group, product.rows - 2);
      const int offset = IsAdjoint ? row * a.column_stride + k : k * a.column_stride + row;
      const ComplexPair left = a.load_pair<IsHalfA>(offset);
      const ComplexPair right = a.load_pair<IsHalfA>(offset + a.column_stride);
      const ComplexPair at_k = IsAdjoint ? ComplexPair{conj(left.first), conj(right.first)} : left;
      const ComplexPair after_k = IsAdjoint ? ComplexPair{conj(left.second), conj(right.second)} : right;
#pragma unroll
      for (int j = 0; j < kColumnTiles; ++j) {
        add_mma_product<IsHalfA>(sums[i][j], at_k, b_values[j].first);
        add_mma_product<IsHalfA>(sums[i][j], after_k, b_values[j].second);
      }
    }
  }
}

// Takes the sums over all terms for rows `row` and `row` + 1.
__device__ __forceinline__ void store_sums(const BlockProduct& product, int block, int part, int row, int column,
                                           const ComplexPair& sums) {
  ComplexPair result{product.weight * sums.first, product.weight * sums.second};
#pragma unroll
  for (const Addend& addend : product.addends) {
    if (!addend.values) continue;
    const ComplexPair pair = addend.values.select(block, part, column).load_pair<false>(row);
    result = {result.first + addend.weight * pair.first, result.second + addend.weight * pair.second};
  }
  product.out.select(block, part, column).store_pair(row, result);
}

template <int RowTiles, bool IsHalfA, bool IsHalfB, bool IsAdjoint>
__global__ void __launch_bounds__(kProductWarps* kWarpSize, 2)
    multiply_blocks(const __grid_constant__ BlockProduct product, const ProductTiling tiling) {
  const int lane = threadIdx.x % kWarpSize;
  const int warp = threadIdx.x / kWarpSize;
  const int slice = warp % tiling.warps_per_tile;
  unsigned index = blockIdx.x * (kProductWarps / tiling.warps_per_tile) + warp / tiling.warps_per_tile;
  const auto take_digit = [&index](unsigned base) {
    const unsigned digit = index % base;
    index /= base;
    return static_cast<int>(digit);
  };
  const int first_column = take_digit(tiling.column_tile_count) * kColumnTiles * kMmaColumns;
  const int first_row = take_digit(tiling.row_tile_count) * RowTiles * kMmaRows;
  const int part = take_digit(product.part_count);
  const bool exists = index < static_cast<unsigned>(tiling.blocks.count);
  wait_grid_dependency();
  const int block = exists && tiling.blocks.item_starts != nullptr ? tiling.blocks.item_starts[index] : index;

  ComplexPair sums[RowTiles][kColumnTiles] = {};
  const int term_slices = product.term_count > 1 ? tiling.warps_per_tile : 1;
  for (int term = slice % term_slices; exists && term < product.term_count; term += term_slices) {
    const BlockArray b = product.select_b(block, part, term);
    if (!b) continue;
    add_term<RowTiles, IsHalfA, IsHalfB, IsAdjoint>(sums, product, product.select_a(block, part, term), b, first_row,
                                                    first_column, slice / term_slices * kDepthStep,
                                                    tiling.warps_per_tile / term_slices * kDepthStep);
  }

  __shared__ ComplexPair slice_sums[kProductWarps][RowTiles * kColumnTiles][kWarpSize];
#pragma unroll
  for (int tile = 0; tile < RowTiles * kColumnTiles; ++tile)
    slice_sums[warp][tile][lane] = sums[tile / kColumnTiles][tile % kColumnTiles];
  __syncthreads();
  for (int tile = slice; exists && tile < RowTiles * kColumnTiles; tile += tiling.warps_per_tile) {
    ComplexPair total{};
    for (int other = warp - slice; other < warp - slice + tiling.warps_per_tile; ++other) {
      const ComplexPair partial = slice_sums[other][tile][lane];
      total = {total.first + partial.first, total.second + partial.second};
    }
    const int row = first_row + tile / kColumnTiles * kMmaRows + lane / 4 * 2;
    const int column = first_column + tile % kColumnTiles * kMmaColumns + lane % 4;
    if (row < product.rows && column < product.columns) store_sums(product, block, part, row, column, total);
  }
}

}  // namespace invert
