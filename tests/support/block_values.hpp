// Host copies of BlockMatrices, with all matrices side by side.
#pragma once

#include "lattice/dense/block_matrices.hpp"
#include "tests/support/global_field.hpp"

namespace invert::test {

inline BlockMatrices::Shape get_single_shape(BlockMatrices::Shape shape) {
  shape.is_half = false;
  return shape;
}

inline BlockMatrices upload_blocks(Context& context, const BlockMatrices::Shape& shape,
                                   const Eigen::MatrixXcd& values) {
  const Eigen::MatrixXcf single = values.cast<std::complex<float>>();
  const BlockMatrices exact(context, get_single_shape(shape));
  context.copy_sync(exact.get_view().data, single.data(), exact.get_bytes());
  BlockMatrices blocks(context, shape);
  blocks.copy_blocks(exact.get_view(), shape.block_count);
  return blocks;
}

inline BlockMatrices make_random_blocks(Context& context, const BlockMatrices::Shape& shape, unsigned seed) {
  return upload_blocks(context, shape,
                       make_random_matrix(shape.rows, shape.columns * shape.part_count * shape.block_count, seed));
}

inline Eigen::MatrixXcd download_blocks(const BlockMatrices& blocks) {
  const BlockMatrices::Shape& shape = blocks.get_shape();
  BlockMatrices exact(blocks.get_context(), get_single_shape(shape));
  exact.copy_blocks(blocks.get_view(), shape.block_count);
  Eigen::MatrixXcf values(shape.rows, shape.columns * shape.part_count * shape.block_count);
  blocks.get_context().copy_sync(values.data(), exact.get_view().data, exact.get_bytes());
  return values.cast<std::complex<double>>();
}

// Over all ranks. Compare it with EXPECT_LT, which a NaN fails.
inline double compute_block_error(const BlockMatrices& actual, const BlockMatrices& expected) {
  const Eigen::MatrixXcd values = download_blocks(expected);
  std::array norms{(download_blocks(actual) - values).squaredNorm(), values.squaredNorm()};
  actual.get_context().get_ranks().sum(norms);
  return std::sqrt(norms[0] / norms[1]);
}

// Of a few operations with 11 bits.
constexpr double kHalfTolerance = 1.5e-3;

}  // namespace invert::test
