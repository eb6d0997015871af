// Batches of sums of dense products, accumulated in single precision and in a fixed order:
//
//   out[block, part] = weight sum_term op(a[block, part, term]) b[block, part, term] + sum_i weight_i addend_i[block,
//   part]
//
// The sites of a launch are the blocks. A GPU multiplies on its tensor cores, which round `b` to 11 bits if `a` is in
// half precision. Read by nvcc: C++20 only.
#pragma once

#include "lattice/dense/block_array.hpp"
#include "lattice/executor/launch.hpp"

namespace invert {

// Selects the block of `b` for one term of a stencil.
struct TermSource {
  // The values below kFaces stand for that halo.
  static constexpr unsigned kFirstInput = kFaces;
  static constexpr unsigned kSecondInput = kFaces + 1;
  static constexpr unsigned kAbsent = kFaces + 2;

  std::uint32_t buffer : 4 = kAbsent;
  std::uint32_t block : 28 = 0;

  // All buffers have the strides of `first`. Returns no array for a block that is absent or in a null buffer.
  INVERT_INLINE BlockArray select(BlockArray first, std::byte* second, const HaloViews& halos, int part = 0) const {
    if (buffer == kAbsent) return {};
    if (buffer != kFirstInput) first.data = buffer == kSecondInput ? second : halos[buffer].data;
    return first ? first.select(static_cast<int>(block), part) : first;
  }
};

struct Addend {
  BlockArray values;  // in single precision
  float weight = 1;
};

struct BlockProduct {
  // op(a) has `rows` rows and `depth` columns; both are even.
  int rows;
  int columns;
  int depth;
  int part_count = 1;
  int term_count = 1;
  bool is_adjoint = false;  // op(a) is a^+
  BlockArray a;
  BlockArray b;
  BlockArray out;  // may be an addend, but must not overlap `a` or `b`
  float weight = 1;
  std::array<Addend, 2> addends;

  // If given, indexed [block][term].
  const TermSource* sources = nullptr;
  std::byte* second_b = nullptr;
  HaloViews halos;

  INVERT_INLINE BlockArray select_a(int block, int part, int term) const {
    return a.select(block, part).skip(term * a.term_stride);
  }

  // No array if the term is zero.
  INVERT_INLINE BlockArray select_b(int block, int part, int term) const {
    if (sources == nullptr) return b.select(block, part).skip(term * b.term_stride);
    return sources[std::int64_t{block} * term_count + term].select(b, second_b, halos, part);
  }

  // Defined by cpu_block_product.hpp.
  template <class F, class Sites>
  INVERT_INLINE void operator()(F formats, const Sites& block, int rhs) const;
};

template <>
void launch_cuda_kernel<BlockProduct>(const CudaQueue& queue, const void* kernel, const Launch& launch);

}  // namespace invert
