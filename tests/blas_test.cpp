// The vector operations against host values, on two lattices that share a Context.
#include "lattice/blas.hpp"

#include <gtest/gtest.h>

#include "tests/support/global_field.hpp"
#include "tests/support/lattice_fixture.hpp"

namespace invert::test {
namespace {

// Neither site count is a multiple of kSiteBlock.
struct LatticePair {
  LatticePair(std::shared_ptr<Executor> executor, const TransportOptions& transport)
      : context(std::move(executor), get_world(), decompose({.local = Coord{2, 2, 6, 6}}, get_world().size()),
                {.transport = transport}) {}

  // Every site subset, with 5 and 12 components, in every precision, for three right-hand sides.
  template <class Check>
  void for_each_descriptor(Check check) {
    for (const auto& [lattice, subset] : {std::pair{&lexicographic, kAllSites},
                                          {&checkerboard, kAllSites},
                                          {&checkerboard, kEven},
                                          {&checkerboard, kOdd}}) {
      for (const int component_count : {5, 12}) {
        for (const Precision precision : kPrecisions) {
          SCOPED_TRACE(testing::Message() << "checkerboarded " << lattice->is_checkerboarded() << ", subset " << subset
                                          << ", " << component_count << " components, " << to_string(precision));
          check(FieldDescriptor{lattice, subset, component_count, precision, 3});
        }
      }
    }
  }

  Context context;
  Lattice checkerboard{context, {2, 2, 6, 6}};
  Lattice lexicographic{context, {3, 3, 3, 5}, SiteOrder::kLexicographic};
};

using BlasTest = ExecutorTest;
INVERT_ON_EACH_TRANSPORT(BlasTest);

TEST_P(BlasTest, CopyAndAddConvertBetweenPrecisions) {
  LatticePair(get_executor(), get_transport()).for_each_descriptor([](const FieldDescriptor& descriptor) {
    const std::vector<double> scale{-1.5, 0, 0.25};
    const GlobalField x = make_random_global_field(descriptor, 1);
    const GlobalField y = make_random_global_field(descriptor, 2);
    const GlobalField scaled = x * Eigen::Vector3cd(scale[0], scale[1], scale[2]).asDiagonal();
    GlobalField expected_copy = scaled;
    expected_copy.col(1) = y.col(1);  // a coefficient of zero skips the right-hand side
    for (const Precision from_precision : kPrecisions) {
      SCOPED_TRACE(to_string(from_precision));
      const double tolerance = get_field_tolerance(std::min(from_precision, descriptor.precision));
      const Field from = scatter_global_field(descriptor.with_precision(from_precision), x);
      Field to = scatter_global_field(descriptor, y);
      copy_field(to, from, scale);
      EXPECT_LT(compute_field_error(gather_global_field(to), expected_copy), tolerance);
      to = scatter_global_field(descriptor, y);
      add_field(to, from, scale);
      add_field(to, from);
      EXPECT_LT(compute_field_error(gather_global_field(to), y + scaled + x), tolerance);
    }
  });
}

TEST_P(BlasTest, AxpyAndReductionsMatchTheHost) {
  LatticePair(get_executor(), get_transport()).for_each_descriptor([](const FieldDescriptor& descriptor) {
    const std::vector<std::complex<double>> a{{0.5, -2}, {0, 0}, {0, 1}};
    const double tolerance = get_field_tolerance(descriptor.precision);
    const GlobalField x = make_random_global_field(descriptor, 3);
    const GlobalField y = make_random_global_field(descriptor, 4);
    const GlobalField expected = y + x * Eigen::Vector3cd(a[0], a[1], a[2]).asDiagonal();
    const Field x_field = scatter_global_field(descriptor, x);
    Field y_field = scatter_global_field(descriptor, y);
    axpy(a, x_field, y_field);
    EXPECT_LT(compute_field_error(gather_global_field(y_field), expected), tolerance);

    const std::vector<double> norm2 = compute_norm2(y_field);
    const std::vector<std::complex<double>> products = compute_inner_product(x_field, y_field);
    for (int rhs = 0; rhs < descriptor.rhs_count; ++rhs) {
      EXPECT_NEAR(norm2.at(rhs) / expected.col(rhs).squaredNorm(), 1, tolerance);
      EXPECT_LT(std::abs(products.at(rhs) - x.col(rhs).dot(expected.col(rhs))),
                tolerance * x.col(rhs).norm() * expected.col(rhs).norm());
    }
  });
}

TEST_P(BlasTest, IncompatibleFieldsThrow) {
  LatticePair lattices(get_executor(), get_transport());
  const FieldDescriptor descriptor{&lattices.checkerboard, kAllSites, 5, Precision::kDouble, 1};
  const std::vector<std::complex<double>> a{1.0};
  Field y(descriptor);
  for (const FieldDescriptor& other : {descriptor.with_subset(kEven), descriptor.with_rhs_count(2),
                                       FieldDescriptor{&lattices.checkerboard, kAllSites, 6, Precision::kDouble, 1},
                                       FieldDescriptor{&lattices.lexicographic, kAllSites, 5, Precision::kDouble, 1}}) {
    const Field x(other);
    EXPECT_THROW(copy_field(y, x), std::invalid_argument);
    EXPECT_THROW(add_field(y, x), std::invalid_argument);
    EXPECT_THROW(axpy(a, x, y), std::invalid_argument);
    EXPECT_THROW(compute_inner_product(x, y), std::invalid_argument);
  }
  const Field single(descriptor.with_precision(Precision::kSingle));
  EXPECT_THROW(axpy(a, single, y), std::invalid_argument);
  EXPECT_THROW(compute_inner_product(single, y), std::invalid_argument);
  EXPECT_THROW(Field({&lattices.lexicographic, kEven, 5, Precision::kDouble, 1}), std::invalid_argument);
  EXPECT_THROW(Lattice(lattices.context, {3, 3, 3, 5}), std::invalid_argument);
}

TEST_P(BlasTest, GraphWithAnOddExchangeCountThrows) {
  LatticePair lattices(get_executor(), get_transport());
  Context& context = lattices.context;
  if (!context.is_gpu()) GTEST_SKIP() << "a CPU captures nothing, so its graphs accept any exchange count";
  Field field({&lattices.lexicographic, kAllSites, 5, Precision::kDouble, 1});
  int buffer_index = 0;
  const auto capture_exchanges = [&](int exchange_count) {
    return context.capture_graph([&, exchange_count] {
      field.clear();
      for (int exchange = 0; exchange < exchange_count; ++exchange) context.advance_buffer_index(buffer_index);
    });
  };
  const std::function<void()> replay = capture_exchanges(2);
  EXPECT_NO_THROW(replay());
  context.advance_buffer_index(buffer_index);
  EXPECT_THROW(replay(), std::logic_error);
  EXPECT_THROW(capture_exchanges(1), std::logic_error);
  context.synchronize();
}

}  // namespace
}  // namespace invert::test
