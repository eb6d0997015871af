// One flexible GCR on two unrelated operators, with other solvers as its preconditioner.
#include "solver/krylov/gcr.hpp"

#include <gtest/gtest.h>

#include "dirac/wilson/even_odd_system.hpp"
#include "dirac/wilson/neumann_operator.hpp"
#include "solver/krylov/bicgstab.hpp"
#include "solver/krylov/cg.hpp"
#include "solver/krylov/mixed_precision_solver.hpp"
#include "tests/support/global_field.hpp"
#include "tests/support/lattice_fixture.hpp"
#include "tests/support/test_operator.hpp"

namespace invert::test {
namespace {

constexpr int kRhsCount = 2;
constexpr double kTolerance = 1e-10;
constexpr int kMaxIterations = 200;
constexpr Coord kOddLocalExtent{3, 3, 3, 5};

// The coefficients of the operator in test_operator.hpp, and its implementation on the host.
struct TestMatrix {
  explicit TestMatrix(const Coord& global_extent)
      : extent(global_extent),
        diagonal(3.0 + 0.4 * make_random_matrix(compute_volume(extent) * kTestComponentCount, 1, 1).array()) {
    for (int face = 0; face < kFaces; ++face)
      weights[face] = 0.15 * make_random_matrix(kTestComponentCount, kTestComponentCount, 2 + face);
  }

  TestMatrix make_adjoint() const {
    TestMatrix adjoint = *this;
    adjoint.diagonal = diagonal.conjugate();
    for (int face = 0; face < kFaces; ++face) adjoint.weights[face] = weights[get_opposite_face(face)].adjoint();
    return adjoint;
  }

  GlobalField apply(const GlobalField& in) const {
    GlobalField out = diagonal.asDiagonal() * in;
    for (std::int64_t site = 0; site < compute_volume(extent); ++site) {
      for (int face = 0; face < kFaces; ++face) {
        Coord neighbour = shift_coordinate(from_lexicographic(site, extent), face);
        for (int mu = 0; mu < kDims; ++mu) neighbour[mu] = (neighbour[mu] + extent[mu]) % extent[mu];
        out.middleRows(site * kTestComponentCount, kTestComponentCount) += weights[face].lazyProduct(
            in.middleRows(to_lexicographic(neighbour, extent) * kTestComponentCount, kTestComponentCount));
      }
    }
    return out;
  }

  Coord extent;
  Eigen::VectorXcd diagonal;
  std::array<Eigen::MatrixXcd, kFaces> weights;
};

class TestOperator final : public LinearOperator {
 public:
  TestOperator(Lattice& lattice, const TestMatrix& matrix, Precision precision)
      : descriptor_{&lattice, kAllSites, kTestComponentCount, precision, kRhsCount},
        stencil_(lattice.get_stencil(kAllSites, precision)),
        schedule_(lattice.get_context(), stencil_.get_halo_bytes(descriptor_.get_site_bytes()), kRhsCount),
        site_mask_(scatter_global_field({&lattice, kAllSites, 1, precision, 1},
                                        GlobalField::Ones(compute_volume(matrix.extent), 1))),
        forward_(upload_coefficients(matrix)),
        adjoint_(upload_coefficients(matrix.make_adjoint())) {}

  FieldDescriptor get_descriptor() const override { return descriptor_; }
  void apply(Field& out, const Field& in) override { run_stencil(forward_, out, in); }
  void apply_adjoint(Field& out, const Field& in) override { run_stencil(adjoint_, out, in); }

 private:
  struct Coefficients {
    Field diagonal;
    Buffer weights;
  };

  Coefficients upload_coefficients(const TestMatrix& matrix) const {
    constexpr int kStride = TestOperatorKernel::kPaddedComponentCount;
    std::vector<std::complex<double>> weights(std::size_t{kFaces} * kStride * kStride);
    for (int face = 0; face < kFaces; ++face) {
      for (int row = 0; row < kTestComponentCount; ++row) {
        for (int column = 0; column < kTestComponentCount; ++column)
          weights[(face * kStride + row) * kStride + column] = matrix.weights[face](row, column);
      }
    }
    return {scatter_global_field(descriptor_.with_rhs_count(1), matrix.diagonal),
            descriptor_.get_context().upload<std::complex<double>>(weights)};
  }

  void run_stencil(const Coefficients& coefficients, Field& out, const Field& in) {
    check_compatible(out.get_descriptor(), descriptor_);
    check_compatible(in.get_descriptor(), descriptor_);
    const PackFaces<kGenericPartSize> pack{{descriptor_.get_part_count()},
                                           descriptor_.precision,
                                           stencil_.get_halo_sources(),
                                           stencil_.get_halo_starts(),
                                           in.get_view()};
    const TestOperatorKernel kernel{.precision = descriptor_.precision,
                                    .neighbours = stencil_.get_neighbour_tables(),
                                    .weights = get_data_as<Complex<double>>(coefficients.weights),
                                    .diagonal = coefficients.diagonal.get_view(),
                                    .site_mask = site_mask_.get_view(),
                                    .in = in.get_view(),
                                    .out = out.get_view()};
    schedule_.run(pack, kernel, stencil_.get_sites());
  }

  FieldDescriptor descriptor_;
  const Stencil& stencil_;
  StencilSchedule schedule_;
  Field site_mask_;
  Coefficients forward_;
  Coefficients adjoint_;
};

// kOddLocalExtent on each rank. The ranks lie along `mu`; four of them also along the next dimension.
Decomposition make_odd_decomposition(int mu, int extra_partition) {
  const int rank_count = get_world().size();
  Decomposition decomposition{kOddLocalExtent, {1, 1, 1, 1}, kOddLocalExtent, extra_partition | 1 << mu};
  decomposition.grid[mu] = rank_count == 4 ? 2 : rank_count;
  decomposition.grid[(mu + 1) % kDims] = rank_count / decomposition.grid[mu];
  for (int nu = 0; nu < kDims; ++nu) {
    decomposition.global[nu] *= decomposition.grid[nu];
    if (decomposition.grid[nu] > 1) decomposition.partition |= 1 << nu;
  }
  return decomposition;
}

struct TestSystem {
  TestSystem(std::shared_ptr<Executor> executor, const TransportOptions& transport,
             const Decomposition& decomposition = make_odd_decomposition(kTime, 0b0001))
      : context(std::move(executor), get_world(), decomposition, {.transport = transport}),
        lattice(context, decomposition.local, SiteOrder::kLexicographic),
        matrix(decomposition.global) {}

  std::shared_ptr<LinearOperator> make_operator(Precision precision) {
    return std::make_shared<TestOperator>(lattice, matrix, precision);
  }

  Context context;
  Lattice lattice;
  TestMatrix matrix;
};

struct WilsonSystem {
  WilsonSystem(std::shared_ptr<Executor> executor, const TransportOptions& transport, double csw)
      : action{.mass = 0.1, .csw = csw},
        context(std::move(executor), get_world(), decomposition, {.transport = transport}),
        lattice(context, decomposition.local),
        gauge(lattice) {
    gauge.upload(select_local_links(links, lattice.get_geometry()));
    matrix = std::make_unique<WilsonMatrix>(gauge,
                                            WilsonParameters{.kappa = convert_mass_to_kappa(action.mass), .csw = csw});
  }

  std::shared_ptr<LinearOperator> make_operator(Precision precision) {
    return std::make_shared<SchurOperator>(*matrix, LinkFormat{precision}, kRhsCount, SchurForm::kPlain);
  }

  reference::Action action;
  reference::Gauge links = reference::random_gauge({4, 4, 4, 6}, 1);
  Decomposition decomposition =
      decompose({.global = links.lattice.extent, .extra_partition = 1 << kTime}, get_world().size());
  Context context;
  Lattice lattice;
  GaugeField gauge;
  std::unique_ptr<WilsonMatrix> matrix;
};

// A solver in single precision that iterates in half precision, or a nested GCR in single precision.
struct Preconditioner {
  template <class System>
  Preconditioner(System& system, Method method) : matrix(system.make_operator(Precision::kSingle)) {
    const KrylovFactory make_method = [&system, method]() -> std::unique_ptr<KrylovMethod> {
      const std::shared_ptr<LinearOperator> sloppy = system.make_operator(Precision::kHalf);
      if (method == Method::kCg) return std::make_unique<CgMethod>(sloppy, Precision::kSingle);
      return std::make_unique<BicgstabMethod>(sloppy);
    };
    if (method == Method::kGcr) {
      solver = std::make_unique<GcrSolver>(*matrix);
    } else {
      solver = std::make_unique<MixedPrecisionSolver>(*matrix, std::vector{make_method});
    }
    parameters = {.preconditioner = solver.get(),
                  .preconditioner_criterion = StoppingCriterion::make_fixed_count(method == Method::kCg ? 8 : 4)};
  }

  std::shared_ptr<LinearOperator> matrix;
  std::unique_ptr<Solver> solver;
  GcrParameters parameters;
};

// Solves without a preconditioner and with each of `methods`. apply_on_host(x) must return the GlobalField A x.
template <class System, class Apply>
void check_gcr_solves(System& system, std::initializer_list<Method> methods, Apply apply_on_host) {
  const std::shared_ptr<LinearOperator> matrix = system.make_operator(Precision::kDouble);
  const GlobalField source = make_random_global_field(matrix->get_descriptor(), 20);
  const Field b = scatter_global_field(matrix->get_descriptor(), source);
  const auto solve_and_verify = [&](const GcrParameters& parameters) {
    Field x(matrix->get_descriptor());
    SolveReport report =
        GcrSolver(*matrix, parameters).solve(x, b, StoppingCriterion::make_residual(kTolerance, kMaxIterations));
    const GlobalField product = apply_on_host(x);
    for (int rhs = 0; rhs < kRhsCount; ++rhs) {
      const double residual = compute_field_error(product.col(rhs), source.col(rhs));
      EXPECT_EQ(report.rhs[rhs].status, SolveStatus::kConverged);
      EXPECT_LT(residual, 1.001 * kTolerance);
      EXPECT_NEAR(report.rhs[rhs].true_residual, residual, 1e-3 * kTolerance);
    }
    return report;
  };

  const SolveReport unpreconditioned = solve_and_verify({});
  for (const Method method : methods) {
    SCOPED_TRACE(to_string(method));
    const Preconditioner preconditioner(system, method);
    const SolveReport report = solve_and_verify(preconditioner.parameters);
    for (int rhs = 0; rhs < kRhsCount; ++rhs)
      EXPECT_LT(2 * report.rhs[rhs].iterations, unpreconditioned.rhs[rhs].iterations);
  }
}

// <y, A x> = <A^+ y, x>
void check_adjoint(LinearOperator& matrix) {
  const FieldDescriptor descriptor = matrix.get_descriptor();
  const GlobalField x = make_random_global_field(descriptor, 21);
  const GlobalField y = make_random_global_field(descriptor, 22);
  Field result(descriptor);
  matrix.apply(result, scatter_global_field(descriptor, x));
  const GlobalField product = gather_global_field(result);
  matrix.apply_adjoint(result, scatter_global_field(descriptor, y));
  const GlobalField adjoint_product = gather_global_field(result);
  for (int rhs = 0; rhs < descriptor.rhs_count; ++rhs) {
    const std::complex<double> difference = y.col(rhs).dot(product.col(rhs)) - adjoint_product.col(rhs).dot(x.col(rhs));
    EXPECT_LT(std::abs(difference) / (y.col(rhs).norm() * product.col(rhs).norm()), 1e-14);
  }
}

using GcrTest = ExecutorTest;
INVERT_ON_EACH_TRANSPORT(GcrTest);

TEST_P(GcrTest, SolvesTheSchurOperator) {
  WilsonSystem system(get_executor(), get_transport(), 1.0);
  EvenOddSystem even_odd(*system.matrix, {}, kRhsCount);
  // With x_o = kappa A^-1 D x_e, the reference operator gives (S x_e, 0) / (2 kappa).
  check_gcr_solves(system, {Method::kCg, Method::kBicgstab}, [&](const Field& x_even) {
    Field x(x_even.get_descriptor().with_subset(kAllSites));
    Field even_sites = x.get_parity(kEven);
    copy_field(even_sites, x_even);
    even_odd.reconstruct(x, Field(x.get_descriptor()));
    GlobalField product = gather_global_field(x);
    for (int rhs = 0; rhs < kRhsCount; ++rhs)
      product.col(rhs) =
          2 * system.matrix->get_parameters().kappa * reference::apply(system.links, system.action, product.col(rhs));
    return product;
  });
}

TEST_P(GcrTest, SolvesTheTestOperatorOnOddExtents) {
  TestSystem system(get_executor(), get_transport());
  check_gcr_solves(system, {Method::kGcr, Method::kCg, Method::kBicgstab},
                   [&](const Field& x) { return system.matrix.apply(gather_global_field(x)); });
}

TEST_P(GcrTest, TestOperatorMatchesTheHostAndKeepsPaddingZero) {
  for (const auto& [mu, extra_partition] : {std::pair{0, 0}, {1, 0}, {2, 0}, {3, 0b1111}}) {
    TestSystem system(get_executor(), get_transport(), make_odd_decomposition(mu, extra_partition));
    for (const Precision precision : kPrecisions) {
      SCOPED_TRACE(testing::Message() << "mu " << mu << ", " << to_string(precision));
      const std::shared_ptr<LinearOperator> matrix = system.make_operator(precision);
      const GlobalField in = make_random_global_field(matrix->get_descriptor(), 23);
      Field out(matrix->get_descriptor());
      matrix->apply(out, scatter_global_field(matrix->get_descriptor(), in));
      const GlobalField actual = gather_global_field(out);
      EXPECT_LT(compute_field_error(actual, system.matrix.apply(in)), get_field_tolerance(precision));
      // compute_norm2 sums the padding lanes and the padding component too.
      EXPECT_NEAR(compute_norm2(out)[0] / actual.col(0).squaredNorm(), 1, 1e-6);
      if (precision == Precision::kDouble) check_adjoint(*matrix);
    }
  }
}

TEST_P(GcrTest, ZeroRightHandSideConvergesWithoutIterations) {
  TestSystem system(get_executor(), get_transport());
  const std::shared_ptr<LinearOperator> matrix = system.make_operator(Precision::kDouble);
  const GlobalField source = make_random_global_field(matrix->get_descriptor(), 24);
  Field b = scatter_global_field(matrix->get_descriptor(), source);
  b.clear(0);
  for (const Method method : {Method::kGcr, Method::kCg, Method::kBicgstab}) {
    SCOPED_TRACE(to_string(method));
    const Preconditioner preconditioner(system, method);
    Field x = scatter_global_field(matrix->get_descriptor(), source);  // solve() must overwrite it
    const SolveReport report = GcrSolver(*matrix, preconditioner.parameters)
                                   .solve(x, b, StoppingCriterion::make_residual(1e-4, kMaxIterations));
    const GlobalField solution = gather_global_field(x);
    EXPECT_TRUE(report.is_converged());
    EXPECT_EQ(report.rhs[0].iterations, 0);
    EXPECT_EQ(report.rhs[0].true_residual, 0);
    EXPECT_EQ(solution.col(0).norm(), 0);
    EXPECT_LT(compute_field_error(system.matrix.apply(solution).col(1), source.col(1)), 1e-4);
  }
}

TEST_P(GcrTest, EachRightHandSideStopsAtItsIterationLimit) {
  TestSystem system(get_executor(), get_transport());
  const std::shared_ptr<LinearOperator> matrix = system.make_operator(Precision::kDouble);
  const GlobalField source = make_random_global_field(matrix->get_descriptor(), 25);
  const StoppingCriterion criterion{.rhs = {{kTolerance, 3}, {kTolerance, 6}}};
  Field x(matrix->get_descriptor());
  const SolveReport report =
      GcrSolver(*matrix, {.restart_length = 4}).solve(x, scatter_global_field(x.get_descriptor(), source), criterion);
  const GlobalField product = system.matrix.apply(gather_global_field(x));
  for (int rhs = 0; rhs < kRhsCount; ++rhs) {
    EXPECT_EQ(report.rhs[rhs].status, SolveStatus::kMaxIterations);
    EXPECT_EQ(report.rhs[rhs].iterations, criterion[rhs].max_iterations);
    EXPECT_NEAR(report.rhs[rhs].true_residual, compute_field_error(product.col(rhs), source.col(rhs)), 1e-12);
  }
}

TEST_P(GcrTest, WilsonOperatorsMatchTheirAdjoints) {
  for (const double csw : {0.0, 1.0}) {
    SCOPED_TRACE(testing::Message() << "csw " << csw);
    WilsonSystem system(get_executor(), get_transport(), csw);
    for (const SchurForm form : {SchurForm::kHermitian, SchurForm::kPlain}) {
      SchurOperator schur(*system.matrix, {}, kRhsCount, form);
      check_adjoint(schur);
    }
    for (const int term_count : {1, 2, 3}) {
      SCOPED_TRACE(testing::Message() << "term_count " << term_count);
      NeumannOperator neumann(*system.matrix, {}, kRhsCount, term_count);
      check_adjoint(neumann);
    }
  }
}

}  // namespace
}  // namespace invert::test
