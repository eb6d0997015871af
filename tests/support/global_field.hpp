// Host copies of whole fields, with any site tensor and precision. Every rank holds the same values.
#pragma once

#include <Eigen/Core>
#include <random>

#include "lattice/blas.hpp"

namespace invert::test {

// Row site * component_count + component, with x fastest; one column for each right-hand side.
using GlobalField = Eigen::MatrixXcd;

// Real and imaginary parts are uniform in [-1, 1).
inline Eigen::MatrixXcd make_random_matrix(Eigen::Index row_count, Eigen::Index column_count, unsigned seed) {
  std::mt19937 generator(seed);
  std::uniform_real_distribution<double> distribution(-1, 1);
  Eigen::MatrixXcd matrix(row_count, column_count);
  for (std::complex<double>& entry : matrix.reshaped()) entry = {distribution(generator), distribution(generator)};
  return matrix;
}

// Zero outside descriptor.subset.
inline GlobalField make_random_global_field(const FieldDescriptor& descriptor, unsigned seed) {
  const Coord& extent = descriptor.lattice->get_geometry().get_global_extent();
  const int component_count = descriptor.component_count;
  GlobalField values = make_random_matrix(compute_volume(extent) * component_count, descriptor.rhs_count, seed);
  for (std::int64_t site = 0; descriptor.subset != kAllSites && site < compute_volume(extent); ++site) {
    if (Geometry::get_parity(from_lexicographic(site, extent)) != descriptor.subset)
      values.middleRows(site * component_count, component_count).setZero();
  }
  return values;
}

// The rows of a GlobalField that this rank owns, in the order of Field::upload.
inline std::vector<Eigen::Index> list_local_rows(const FieldDescriptor& descriptor) {
  const Geometry& geometry = descriptor.lattice->get_geometry();
  std::vector<Eigen::Index> rows;
  for (int site = 0; site < geometry.get_volume(); ++site) {
    const std::int64_t global_site = geometry.get_global_index(from_lexicographic(site, geometry.get_local_extent()));
    for (int component = 0; component < descriptor.component_count; ++component)
      rows.push_back(global_site * descriptor.component_count + component);
  }
  return rows;
}

inline Field scatter_global_field(const FieldDescriptor& descriptor, const GlobalField& values) {
  const Eigen::MatrixXcd local = values(list_local_rows(descriptor), Eigen::seqN(0, values.cols()));
  Field exact(descriptor.with_precision(Precision::kDouble));
  exact.upload({local.data(), static_cast<std::size_t>(local.size())});
  Field field(descriptor);
  copy_field(field, exact);
  return field;
}

// Collective.
inline GlobalField gather_global_field(const Field& field) {
  const FieldDescriptor& descriptor = field.get_descriptor();
  const std::vector<Eigen::Index> rows = list_local_rows(descriptor);
  Field exact(descriptor.with_precision(Precision::kDouble));
  copy_field(exact, field);
  Eigen::MatrixXcd local = Eigen::MatrixXcd::Zero(std::ssize(rows), descriptor.rhs_count);
  exact.download({local.data(), static_cast<std::size_t>(local.size())});
  const Communicator& ranks = field.get_context().get_ranks();
  GlobalField values = GlobalField::Zero(local.rows() * ranks.size(), local.cols());
  values(rows, Eigen::seqN(0, values.cols())) = local;
  ranks.sum({reinterpret_cast<double*>(values.data()), static_cast<std::size_t>(2 * values.size())});
  return values;
}

// Compare it with EXPECT_LT, which a NaN fails.
inline double compute_field_error(const GlobalField& actual, const GlobalField& expected) {
  return (actual - expected).norm() / expected.norm();
}

// A bound on the relative rounding error of a few operations on a field.
constexpr double get_field_tolerance(Precision precision) {
  return precision == Precision::kDouble ? 1e-13 : (precision == Precision::kSingle ? 2e-6 : 3e-4);
}

}  // namespace invert::test
