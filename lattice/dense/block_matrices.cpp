#include "lattice/dense/block_matrices.hpp"

#include "lattice/dense/copy_kernels.hpp"

namespace invert {

BlockMatrices::BlockMatrices(Context& context, const Shape& shape)
    : context_(&context), shape_(shape), storage_(context.allocate_zeroed(get_bytes())) {
  const std::int64_t matrix_size = std::int64_t{shape.rows} * shape.columns;
  view_ = {storage_.get(), shape.is_half, shape.rows, matrix_size * shape.part_count, matrix_size};
}

void BlockMatrices::copy_entries(const BlockArray& from, std::int64_t entry_count, int block_count, const int* sources,
                                 float shift) {
  const auto pair_count = static_cast<int>(entry_count / 2);
  const int max_count = INT32_MAX / 2 / pair_count;  // of one launch
  for (int first = 0; first < block_count; first += max_count) {
    context_->run(CopyBlocks{view_.select(first), sources != nullptr ? from : from.select(first), pair_count,
                             sources != nullptr ? sources + first : nullptr, shift},
                  std::min(max_count, block_count - first) * pair_count);
  }
}

// With C the pivot's columns minus those of the identity, which replace them in A: A -= C pivot^-1 (its rows of A).
void invert_matrix(BlockMatrices& matrix, int tile_size) {
  Context& context = matrix.get_context();
  const int size = matrix.get_shape().rows;
  const int tile_count = size / tile_size;
  const BlockMatrices columns(context, {size, tile_size});
  const BlockMatrices pivot(context, {tile_size, tile_size});
  const BlockMatrices rows(context, {tile_size, tile_size, tile_count});
  const BlockArray tiles{matrix.get_view().data, false, size, std::int64_t{size} * tile_size};  // of columns
  for (int first = 0; first < size; first += tile_size) {
    context.run(ExtractPivotColumns{tiles, columns.get_view(), pivot.get_view(), first, tile_size}, size / 2,
                tile_size);
    context.run(InvertBlocks{pivot.get_view(), tile_size}, 1);
    context.run(BlockProduct{.rows = tile_size,
                             .columns = tile_size,
                             .depth = tile_size,
                             .a = {pivot.get_view().data, false, tile_size},
                             .b = tiles.skip(first),
                             .out = rows.get_view()},
                tile_count);
    context.run(BlockProduct{.rows = size,
                             .columns = tile_size,
                             .depth = tile_size,
                             .a = {columns.get_view().data, false, size},
                             .b = rows.get_view(),
                             .out = tiles,
                             .weight = -1,
                             .addends = {{{tiles}}}},
                tile_count);
  }
}

}  // namespace invert
