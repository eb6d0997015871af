// Dense matrices in the memory of a Context, and the inverse of a large one.
#pragma once

#include "lattice/context.hpp"
#include "lattice/dense/block_inverse.hpp"
#include "lattice/dense/block_product.hpp"

namespace invert {

// `block_count` contiguous blocks, each of `part_count` matrices. They start as zero.
class BlockMatrices {
 public:
  struct Shape {
    int rows;
    int columns;
    int block_count = 1;
    int part_count = 1;
    bool is_half = false;

    std::size_t get_block_bytes() const {
      return std::size_t{1} * rows * columns * part_count * BlockArray{.is_half = is_half}.get_entry_bytes();
    }
  };

  BlockMatrices(Context& context, const Shape& shape);

  Context& get_context() const { return *context_; }
  const Shape& get_shape() const { return shape_; }
  const BlockArray& get_view() const { return view_; }
  std::size_t get_bytes() const { return shape_.get_block_bytes() * shape_.block_count; }

  void clear() { context_->clear(view_.data, get_bytes()); }
  // Sets the first `block_count` blocks to from[sources[block]], plus `shift` on their diagonals. `sources` is in
  // device memory, and the identity if null.
  void copy_blocks(const BlockArray& from, int block_count, const int* sources = nullptr, float shift = 0) {
    copy_entries(from, view_.block_stride, block_count, sources, shift);
  }

  // Sets the first `column_count` columns of each block to those of `from`.
  void copy_columns(const BlockMatrices& from, int column_count) {
    copy_entries(from.view_, shape_.rows * column_count, shape_.block_count, nullptr, 0);
  }

 private:
  void copy_entries(const BlockArray& from, std::int64_t entry_count, int block_count, const int* sources, float shift);

  Context* context_;
  Shape shape_;
  Buffer storage_;
  BlockArray view_;
};

// Inverts one square matrix in single precision, by Gauss-Jordan elimination on tiles of `tile_size`, which divides its
// size and is at most InvertBlocks::kMaxSize.
void invert_matrix(BlockMatrices& matrix, int tile_size);

}  // namespace invert
