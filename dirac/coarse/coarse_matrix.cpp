#include "dirac/coarse/coarse_matrix.hpp"

#include "dirac/coarse/coarse_kernels.hpp"

namespace invert {

CoarseMatrix::CoarseMatrix(const CoarseLattice& lattice, int component_count)
    : lattice_(lattice),
      diagonal_(lattice.make_vector(kAllSites, component_count, component_count)),
      links_(lattice.get_context(), {component_count, kFaces * component_count, lattice.get_site_count(), 1, true}) {}

void CoarseMatrix::set_twist(double twist) {
  lattice_.get_context().run(SetCoarseTwist{diagonal_.get_view(), static_cast<float>(twist)}, lattice_.get_site_count(),
                             get_component_count());
}

void multiply_sites(BlockMatrices& out, const BlockMatrices& matrices, const BlockArray& in, const Addend& addend) {
  const BlockMatrices::Shape& shape = out.get_shape();
  out.get_context().run(BlockProduct{.rows = shape.rows,
                                     .columns = shape.columns,
                                     .depth = shape.rows,
                                     .a = matrices.get_view(),
                                     .b = in,
                                     .out = out.get_view(),
                                     .addends = {addend}},
                        shape.block_count);
}

ScaledCoarseMatrix::ScaledCoarseMatrix(const CoarseMatrix& matrix)
    : matrix_(matrix),
      inverse_diagonal_(matrix.get_lattice().get_context(), matrix.get_diagonal().get_shape()),
      links_(matrix.get_lattice().get_context(), matrix.get_links().get_shape()) {}

void ScaledCoarseMatrix::update(double shift) {
  const int site_count = matrix_.get_lattice().get_site_count();
  shift_ = shift;
  inverse_diagonal_.copy_blocks(matrix_.get_diagonal().get_view(), site_count, nullptr, static_cast<float>(shift));
  links_.get_context().run(InvertBlocks{inverse_diagonal_.get_view(), matrix_.get_component_count()}, site_count);
  multiply_sites(links_, inverse_diagonal_, matrix_.get_links().get_view());
}

CoarseInverse::CoarseInverse(const CoarseMatrix& matrix)
    : matrix_(matrix), inverse_(matrix.get_lattice().get_context(), [&]() -> BlockMatrices::Shape {
        const int size = matrix.get_component_count() * matrix.get_lattice().get_site_count();
        return {size, size};
      }()) {
  const CoarseLattice& lattice = matrix.get_lattice();
  std::vector<int> neighbours(std::size_t{kFaces} * lattice.get_site_count());
  for (int term = 0; term < std::ssize(neighbours); ++term)
    neighbours[term] = lattice.get_local_neighbour(term / kFaces, term % kFaces);
  neighbours_ = lattice.get_context().upload<int>(neighbours);
}

void CoarseInverse::update(double shift) {
  const int component_count = matrix_.get_component_count();
  inverse_.clear();
  inverse_.get_context().run(
      ExpandCoarseMatrix{matrix_.get_diagonal().get_view(), matrix_.get_links().get_view(), static_cast<float>(shift),
                         get_data_as<int>(neighbours_), inverse_.get_view()},
      inverse_.get_shape().rows / 2, component_count);
  invert_matrix(inverse_, component_count);
}

void CoarseInverse::apply(BlockMatrices& x, const BlockMatrices& b) const {
  const BlockMatrices::Shape& shape = b.get_shape();
  const BlockArray& inverse = inverse_.get_view();
  x.get_context().run(BlockProduct{.rows = shape.rows,
                                   .columns = shape.columns,
                                   .depth = shape.rows,
                                   .term_count = shape.block_count,
                                   .a = {inverse.data, false, inverse.column_stride, shape.rows, 0,
                                         std::int64_t{shape.rows} * inverse.column_stride},
                                   .b = {b.get_view().data, false, shape.rows, 0, 0, b.get_view().block_stride},
                                   .out = x.get_view()},
                      shape.block_count);
}

}  // namespace invert
