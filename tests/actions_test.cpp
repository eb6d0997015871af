// Boundaries, twists and anisotropy in the solvers. operator_test.cpp compares the operators with the reference.
#include <gmock/gmock.h>

#include "api/invert.hpp"
#include "dirac/gauge/link_smearing.hpp"
#include "dirac/wilson/full_operator.hpp"
#include "dirac/wilson/neumann_operator.hpp"
#include "tests/support/global_field.hpp"
#include "tests/support/lattice_fixture.hpp"

namespace invert::test {
namespace {

using Actions = ExecutorTest;
INVERT_ON_EACH_EXECUTOR(Actions);

// <a, M b> = <M^+ a, b>
void expect_true_adjoint(LinearOperator& matrix) {
  const FieldDescriptor descriptor = matrix.get_descriptor();
  const Field a = scatter_global_field(descriptor, make_random_global_field(descriptor, 1));
  const Field b = scatter_global_field(descriptor, make_random_global_field(descriptor, 2));
  Field image(descriptor);
  matrix.apply(image, b);
  const std::complex<double> expected = compute_inner_product(a, image)[0];
  matrix.apply_adjoint(image, a);
  EXPECT_LT(std::abs(compute_inner_product(image, b)[0] / expected - 1.0), 1e-12);
}

TEST_P(Actions, EveryOperatorHasATrueAdjoint) {
  LatticeFixture fixture(get_executor(), reference::random_gauge(kSmall, 1), {.partition = 9});
  for (int index = 0; const reference::Action& action : kActions) {
    SCOPED_TRACE(testing::Message() << "action " << index++);
    WilsonMatrix matrix(fixture.get_gauge(), make_wilson_parameters(action));
    FullWilsonOperator full(matrix, {}, 1);
    SchurOperator hermitian(matrix, {}, 1);
    SchurOperator plain(matrix, {}, 1, SchurForm::kPlain);
    NeumannOperator neumann(matrix, {}, 1, 3);
    for (LinearOperator* const form : std::array<LinearOperator*, 4>{&full, &hermitian, &plain, &neumann})
      expect_true_adjoint(*form);
  }
}

TEST_P(Actions, KrylovMethodsSolveTheReferenceSystem) {
  LatticeFixture fixture(get_executor(), reference::random_gauge(kSmall, 2), {.partition = 10});
  const std::vector b{reference::random_fermion(kSmallLattice, 3),
                      reference::point_fermion(kSmallLattice, {1, 2, 3, 1}, 7),
                      reference::point_fermion(kSmallLattice, {}, 2)};
  for (int index = 0; const reference::Action& action : kActions) {
    SCOPED_TRACE(testing::Message() << "action " << index++);
    for (const Method method : {Method::kCg, Method::kBicgstab}) {
      SolverParameters parameters = make_solver_parameters(Precision::kHalf);
      parameters.method = method;
      const SolveReport report = fixture.solve_and_check(action, parameters, b).report;
      EXPECT_EQ(report.final_method, method);
      EXPECT_EQ(report.final_precision, Precision::kHalf);
    }
  }
}

TEST_P(Actions, FreeFieldMatchesTheClosedForm) {
  LatticeFixture fixture(get_executor(), reference::unit_gauge(kSmall));
  const reference::Action action{
      .mass = 0.05, .csw = 1, .mu = 0.2, .anisotropy = 2.5, .nu = 0.9, .theta = {1, -2, 0.5}};
  for (const int component : {1, 8}) {
    const auto result = fixture.solve(action, make_solver_parameters(Precision::kHalf),
                                      {reference::point_fermion(kSmallLattice, {}, component)});
    EXPECT_LT(compute_relative_error(result.x[0], reference::free_propagator(kSmallLattice, action, component)), 1e-9);
  }
}

TEST_P(Actions, LinkSmearingKeepsAnOpenBoundary) {
  LatticeFixture fixture(get_executor(), reference::make_open(reference::random_gauge(kSmall, 4)), {.partition = 8});
  for (const char* text : {"stout:0.1:2", "ape:2.5:2", "hyp:0.75:0.6:0.3:1", "hex:0.95:0.76:0.38:1"}) {
    SCOPED_TRACE(text);
    GaugeField smeared(fixture.get_lattice());
    smear_links(smeared, fixture.get_gauge(), parse_link_smearing(text));
    const std::vector<Link> links = download_links(smeared);
    for (std::size_t i = 0; i < links.size(); ++i) {
      const bool is_zero =
          i % kDims == kTime && kSmallLattice.point(static_cast<int>(i / kDims))[kTime] == kSmall[kTime] - 1;
      ASSERT_LT(std::abs(norm2(links[i]) - (is_zero ? 0 : kColours)), 1e-13) << "link " << i;
    }
  }
}

class ActionApi : public testing::Test {
 protected:
  static api::GaugeField upload_links(const reference::Gauge& links) {
    api::GaugeField gauge(api::Lattice(api::Context({.target = api::TargetKind::kCpu}), links.lattice.extent));
    const Coord& extent = links.lattice.extent;
    const std::vector<Link> local = select_local_links(links, {extent, extent, {}, 0});
    gauge.set_links({reinterpret_cast<const std::complex<double>*>(local.data()), local.size() * Link::kSize});
    return gauge;
  }

  // Returns the residual under the reference operator, which is `scale` times that of `action`.
  static double solve_for_residual(api::Solver& solver, const reference::Gauge& links, const reference::Action& action,
                                   double scale = 1) {
    const Fermion b = reference::random_fermion(links.lattice, 5);
    Fermion x(b.size());
    const auto size = static_cast<std::size_t>(b.size());
    const SolveReport report = solver.solve({b.data(), size}, {x.data(), size});
    EXPECT_TRUE(report.is_converged());
    EXPECT_EQ(report.final_method, solver.get_parameters().method);
    return compute_relative_error(scale * reference::apply(links, action, x), b);
  }
};

TEST_F(ActionApi, MultigridSolvesEveryActionAndFollowsTheTwist) {
  const reference::Gauge links = reference::random_gauge({4, 4, 4, 8}, 6);
  const api::GaugeField gauge = upload_links(links);
  for (int index = 0; reference::Action action : kActions) {
    SCOPED_TRACE(testing::Message() << "action " << index++);
    api::Solver solver(gauge, make_wilson_parameters(action),
                       {.method = Method::kMultigrid, .multigrid = {.vector_counts = {{0, 4}}}});
    EXPECT_LT(solve_for_residual(solver, links, action), 1e-10);
    action.mu = 0.1 - action.mu;
    solver.set_mu(action.mu);
    EXPECT_LT(solve_for_residual(solver, links, action), 1e-10);
  }
}

TEST_F(ActionApi, OpenLinksSelectOpenBoundaries) {
  const reference::Gauge links = reference::make_open(reference::random_gauge(kSmall, 7));
  const api::GaugeField gauge = upload_links(links);
  EXPECT_TRUE(gauge.measure_observables().is_open);
  WilsonParameters wilson = make_wilson_parameters(kActions.back());
  wilson.time_boundary.reset();
  wilson.mass_normalised = false;
  for (const Method method : {Method::kCg, Method::kMultigrid}) {
    api::Solver solver(gauge, wilson, {.method = method});
    EXPECT_LT(solve_for_residual(solver, links, kActions.back(), 2 * wilson.kappa), 1e-10);
  }
}

TEST_F(ActionApi, RejectsInvalidParametersWithTheReason) {
  using testing::HasSubstr;
  reference::Gauge links = reference::random_gauge(kSmall, 8);
  const api::GaugeField gauge = upload_links(links);
  api::GaugeField open = upload_links(reference::make_open(links));
  const auto expect_rejection = [](const api::GaugeField& field, const WilsonParameters& wilson, const char* reason) {
    EXPECT_THAT([&] { api::Solver(field, wilson); }, testing::ThrowsMessage<UsageError>(HasSubstr(reason)));
  };
  expect_rejection(gauge, {.kappa = 0.1, .mu = std::nan("")}, "`mu` is nan");
  expect_rejection(gauge, {.kappa = 0.1, .anisotropy = 0}, "`anisotropy` is 0");
  expect_rejection(gauge, {.kappa = 0.1, .nu = -1}, "`nu` is -1");
  expect_rejection(gauge, {.kappa = 0.1, .theta = {0, HUGE_VAL, 0}}, "`theta` is inf");
  expect_rejection(gauge, {.kappa = 0.1, .boundary_cf = 1.1}, "1 unless `time_boundary` is open");
  expect_rejection(gauge, {.kappa = 0.5, .anisotropy = 3}, "where the diagonal vanishes");
  expect_rejection(open, {.kappa = 0.1, .time_boundary = TimeBoundary::kPeriodic}, "must be open or dirichlet");
  expect_rejection(upload_links(reference::unit_gauge({2, 2, 2, 2})),
                   {.kappa = 0.1, .time_boundary = TimeBoundary::kOpen}, "at least 4 time slices");
  EXPECT_THAT([&] { api::Solver(open, {.kappa = 0.1}).solve(api::SourceField(open, {})); },
              testing::ThrowsMessage<UsageError>(HasSubstr("from 1 to 4")));
  EXPECT_THROW(open.run_heatbath_sweep(6, 1, 0), UsageError);
  links(kSmallLattice.get_volume() - 1, kTime).setZero();
  EXPECT_THAT([&] { upload_links(links); }, testing::ThrowsMessage<CollectiveError>(HasSubstr("is zero")));
}

}  // namespace
}  // namespace invert::test
