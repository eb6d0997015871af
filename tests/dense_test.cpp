// The dense kernels, against Eigen.
#include "tests/support/block_values.hpp"
#include "tests/support/lattice_fixture.hpp"

namespace invert::test {
namespace {

class Dense : public ExecutorTest {
 protected:
  Context make_single_context() const { return make_context(decompose({.global = kSmall}, 1)); }
};
INVERT_ON_EACH_EXECUTOR(Dense);

struct ProductShape {
  int rows;
  int columns;
  int depth;
  int term_count;
};

void check_product(Context& context, const ProductShape& shape, bool is_half_a, bool is_half_b, bool is_adjoint) {
  constexpr int kBlockCount = 3;
  const auto [rows, columns, depth, term_count] = shape;
  SCOPED_TRACE(testing::Message() << rows << 'x' << columns << 'x' << depth << ", " << term_count << " terms, is_half "
                                  << is_half_a << is_half_b << ", is_adjoint " << is_adjoint);
  const int a_columns = is_adjoint ? rows : depth;
  const BlockMatrices a =
      make_random_blocks(context, {is_adjoint ? depth : rows, a_columns * term_count, kBlockCount, 2, is_half_a}, 1);
  const BlockMatrices b = make_random_blocks(context, {depth, columns * term_count, kBlockCount, 2, is_half_b}, 2);
  const BlockMatrices addend = make_random_blocks(context, {rows, columns, kBlockCount, 2}, 3);
  const BlockMatrices out(context, {rows, columns, kBlockCount, 2, is_half_b});
  BlockProduct product{rows,
                       columns,
                       depth,
                       2,
                       term_count,
                       is_adjoint,
                       a.get_view(),
                       b.get_view(),
                       out.get_view(),
                       -2,
                       {{{addend.get_view(), 3}, {addend.get_view(), 0.5}}}};
  product.a.term_stride = std::int64_t{rows} * depth;
  product.b.term_stride = std::int64_t{depth} * columns;
  context.run(product, kBlockCount);

  const Eigen::MatrixXcd a_values = download_blocks(a);
  const Eigen::MatrixXcd b_values = download_blocks(b);
  Eigen::MatrixXcd expected = 3.5 * download_blocks(addend);
  for (int index = 0; index < 2 * kBlockCount * term_count; ++index) {
    Eigen::MatrixXcd left = a_values.middleCols(index * a_columns, a_columns);
    if (is_adjoint) left.adjointInPlace();
    expected.middleCols(index / term_count * columns, columns) -=
        2 * left.lazyProduct(b_values.middleCols(index * columns, columns));
  }
  EXPECT_LT(compute_field_error(download_blocks(out), expected), is_half_a || is_half_b ? 5e-4 : 2e-5);
}

TEST_P(Dense, ProductMatchesEigenForEveryShapeAndFormat) {
  Context context = make_single_context();
  for (const ProductShape& shape : {ProductShape{2, 1, 2, 1}, ProductShape{48, 12, 48, 8}, ProductShape{24, 5, 770, 1},
                                    ProductShape{134, 14, 6, 1}, ProductShape{12, 50, 20, 35}}) {
    for (int variant = 0; variant < 8; ++variant)
      check_product(context, shape, (variant & 1) != 0, (variant & 2) != 0, (variant & 4) != 0);
  }
}

// The range of half precision ends at 6e-8 and 6e4.
TEST_P(Dense, ProductWithAHalfPrecisionMatrixKeepsTheRangeOfSinglePrecision) {
  Context context = make_single_context();
  const BlockMatrices a = make_random_blocks(context, {16, 16, 1, 1, true}, 1);
  for (const double scale : {1e-25, 1e25}) {
    const BlockMatrices b = upload_blocks(context, {16, 3}, scale * make_random_matrix(16, 3, 2));
    const BlockMatrices out(context, b.get_shape());
    context.run(BlockProduct{16, 3, 16, 1, 1, false, a.get_view(), b.get_view(), out.get_view()}, 1);
    EXPECT_LT(compute_field_error(download_blocks(out), download_blocks(a).lazyProduct(download_blocks(b))), 5e-4);
  }
}

TEST_P(Dense, MatrixTimesItsInverseIsTheIdentity) {
  Context context = make_single_context();
  for (const auto& [size, tile_size] : {std::pair{8, 8}, std::pair{60, 12}, std::pair{256, 128}}) {
    const Eigen::MatrixXcd identity = Eigen::MatrixXcd::Identity(size, size);
    const Eigen::MatrixXcd values = identity + make_random_matrix(size, size, 1) / (2 * std::sqrt(size));
    BlockMatrices matrix = upload_blocks(context, {size, size}, values);
    invert_matrix(matrix, tile_size);
    EXPECT_LT(compute_field_error(values.lazyProduct(download_blocks(matrix)), identity), 2e-5) << size;
  }
}

TEST_P(Dense, FactorOfAGramMatrixOrthonormalisesTheVectors) {
  Context context = make_single_context();
  Eigen::MatrixXcd vectors = make_random_matrix(60, 24, 1);
  vectors.col(3) *= 1e-3;
  const BlockMatrices factor = upload_blocks(context, {24, 24}, vectors.adjoint().lazyProduct(vectors));
  context.run(InvertBlocks{factor.get_view(), 24, InvertBlocks::kOrthonormalisingFactor}, 1);
  const Eigen::MatrixXcd basis = vectors.lazyProduct(download_blocks(factor));
  EXPECT_LT(compute_field_error(basis.adjoint().lazyProduct(basis), Eigen::MatrixXcd::Identity(24, 24)), 1e-5);
}

}  // namespace
}  // namespace invert::test
