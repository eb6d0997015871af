// Gauss-Jordan elimination on each square matrix of an array, in place and in single precision. The sites of a launch
// are the blocks, and the threads of a `Team` share one. There is no pivoting, which is stable while the Hermitian part
// of a matrix is positive. Read by nvcc: C++20 only.
#pragma once

#include "lattice/dense/block_array.hpp"
#include "lattice/executor/launch.hpp"

namespace invert {

struct SerialTeam {
  static constexpr int kRowThreads = 1;
  static constexpr int kColumnThreads = 1;
  int first_row = 0;
  int first_column = 0;

  INVERT_INLINE void synchronize() const {}
};

struct InvertBlocks {
  static constexpr int kMaxSize = 128;

  enum Result {
    kInverse,  // a zero pivot counts as one
    // For a Gram matrix G = V^+ V, the upper triangular T for which V T is orthonormal. A column of V that nearly
    // depends on the earlier ones stays shorter, so that it takes a second pass.
    kOrthonormalisingFactor,
  };

  BlockArray matrices;
  int size;
  Result result = kInverse;

  // What a team shares besides its matrix.
  struct Scratch {
    Complex<float> row[kMaxSize];
    Complex<float> column[kMaxSize];
    float pivots[kMaxSize];
  };

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& block, int /*rhs*/) const {
    Scratch scratch;
    run(SerialTeam{}, block.index, scratch);
  }

  template <class Team>
  INVERT_INLINE void run(const Team& team, int block, Scratch& scratch) const {
    auto* const entries = reinterpret_cast<Complex<float>*>(matrices.select(block).data);
    const auto get_entry = [&](int row, int column) -> Complex<float>& {
      return entries[row + std::int64_t{column} * matrices.column_stride];
    };
    const int thread = team.first_row + Team::kRowThreads * team.first_column;
    constexpr int kThreads = Team::kRowThreads * Team::kColumnThreads;
    const bool is_factor = result == kOrthonormalisingFactor;

    for (int i = thread; i < size; i += kThreads) scratch.pivots[i] = kMinRelativePivot * get_entry(i, i).re;
    team.synchronize();
    for (int k = 0; k < size; ++k) {
      Complex<float> pivot = get_entry(k, k);
      if (is_factor) pivot = {fmaxf(pivot.re, scratch.pivots[k]), 0};
      if (fabsf(pivot.re) + fabsf(pivot.im) < kMinPivot) pivot = {1, 0};
      const Complex<float> reciprocal = (1 / norm2(pivot)) * conj(pivot);
      // For the factor, column operations reduce G to a lower triangle, and accumulate T above and on the diagonal.
      for (int i = thread; i < size; i += kThreads) {
        scratch.row[i] = i == k ? reciprocal : reciprocal * get_entry(k, i);
        scratch.column[i] = i == k ? Complex<float>{is_factor ? 1.F : -1.F, 0} : get_entry(i, k);
      }
      team.synchronize();
      if (thread == 0) scratch.pivots[k] = pivot.re;
      for (int j = (is_factor ? k + 1 : 0) + team.first_column; j < size; j += Team::kColumnThreads) {
        const Complex<float> factor = -scratch.row[j];
        for (int i = team.first_row; i < size; i += Team::kRowThreads) {
          const Complex<float> old = i == k || j == k ? Complex<float>{0, 0} : get_entry(i, j);
          get_entry(i, j) = add_product(old, factor, scratch.column[i]);
        }
      }
      team.synchronize();
    }
    for (int j = team.first_column; is_factor && j < size; j += Team::kColumnThreads) {
      const float scale = 1 / sqrtf(scratch.pivots[j]);
      for (int i = team.first_row; i < size; i += Team::kRowThreads)
        get_entry(i, j) = i < j ? scale * get_entry(i, j) : Complex<float>{i == j ? scale : 0, 0};
    }
  }

 private:
  static constexpr float kMinRelativePivot = 1e-4F;  // above the rounding of a Gram matrix on tensor cores
  static constexpr float kMinPivot = 1e-18F;
};

template <>
void launch_cuda_kernel<InvertBlocks>(const CudaQueue& queue, const void* kernel, const Launch& launch);

}  // namespace invert
