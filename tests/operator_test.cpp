// The operator against the reference, in every format, and its symmetries.
#include <Eigen/LU>
#include <numbers>

#include "comms/text.hpp"
#include "runtime/error.hpp"
#include "tests/support/lattice_fixture.hpp"

namespace invert::test {
namespace {

using reference::Action;
using reference::random_fermion;
using reference::random_gauge;

constexpr Action kClover{.mass = 0.1, .csw = 1.3};

using Operator = ExecutorTest;
INVERT_ON_EACH_EXECUTOR(Operator);

void expect_matches_reference(const std::shared_ptr<Executor>& executor, const Coord& extent, const Action& action,
                              const std::vector<int>& partitions, const std::vector<int>& link_reals) {
  const reference::Gauge links = random_gauge(extent, 1);
  const std::vector psi{random_fermion(links.lattice, 2), random_fermion(links.lattice, 3)};
  const std::vector expected{reference::apply(links, action, psi[0]), reference::apply(links, action, psi[1])};
  for (const int partition : partitions) {
    LatticeFixture fixture(executor, links, {.partition = partition});
    for (const Precision precision : kPrecisions) {
      for (const int reals : link_reals) {
        const std::vector<Fermion> result = fixture.apply(action, {precision, reals}, psi);
        for (const int rhs : {0, 1}) {
          EXPECT_LT(compute_relative_error(result[rhs], expected[rhs]), get_rounding_error(precision))
              << format_extent(extent) << ", partition " << partition << ", " << to_string(precision) << ", " << reals;
        }
      }
    }
  }
}

TEST_P(Operator, MatchesTheReferenceInEveryFormat) {
  for (const Action& action : {Action{}, Action{.time_phase = 1}, kClover}) {
    expect_matches_reference(get_executor(), {4, 6, 2, 8}, action, {0, 15}, {kFullLink, kTwoRowLink});
  }
}

TEST_P(Operator, MatchesTheReferenceForEveryAction) {
  for (int index = 0; const Action& action : kActions) {
    SCOPED_TRACE(testing::Message() << "action " << index++);
    expect_matches_reference(get_executor(), {4, 6, 2, 6}, action, {0, 15}, {kFullLink, kTwoRowLink});
  }
}

TEST_P(Operator, MatchesTheReferenceUnderAllPartitionMasks) {
  expect_matches_reference(get_executor(), {4, 6, 8, 10}, kClover,
                           {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, {kTwoRowLink});
}

TEST_P(Operator, SupportsAnyEvenExtents) {
  for (const Coord& extent : {Coord{2, 2, 2, 2}, Coord{2, 2, 8, 8}, Coord{6, 6, 6, 6}, Coord{34, 2, 4, 2}}) {
    expect_matches_reference(get_executor(), extent, kClover, {0, 15}, {kFullLink});
  }
}

TEST_P(Operator, SupportsALargeIrregularLattice) {
  expect_matches_reference(get_executor(), {10, 14, 18, 22}, {}, {0, 15}, {kTwoRowLink});
}

// The first row of each link is parallel to a spinor whose reals are all at their bound, so sums of integers peak.
TEST_P(Operator, DoesNotOverflowAtTheLargestProductsOfHalfPrecision) {
  reference::Su3 u;
  for (int row = 0; row < kColours; ++row) {
    for (int col = 0; col < kColours; ++col)
      u(row, col) = std::polar(std::numbers::inv_sqrt3, 2 * std::numbers::pi / 3 * row * col);
  }
  u.row(0) *= std::polar(1.0, -std::numbers::pi / 4);
  u.row(2) /= u.determinant();
  reference::Gauge links = reference::unit_gauge({4, 4, 4, 4});
  std::ranges::fill(links.links, u);
  Fermion psi = Fermion::Constant(Eigen::Index{kSpinColours} * links.lattice.get_volume(), {1, 1});
  psi.reshaped(kSpinColours, Eigen::AutoSize).bottomRows(kSpinColours / 2) *= -1;  // which 1 - g_t doubles
  for (const int partition : {0, 15}) {
    LatticeFixture fixture(get_executor(), links, {.partition = partition});
    for (const int reals : {kFullLink, kTwoRowLink}) {
      EXPECT_LT(compute_relative_error(fixture.apply({}, {Precision::kHalf, reals}, {psi})[0],
                                       reference::apply(links, {}, psi)),
                get_rounding_error(Precision::kHalf));
    }
  }
}

TEST_P(Operator, IsGamma5Hermitian) {
  LatticeFixture fixture(get_executor(), random_gauge({4, 4, 6, 4}, 4), {.partition = 9});
  const Fermion a = random_fermion(fixture.get_links().lattice, 5);
  const Fermion b = random_fermion(fixture.get_links().lattice, 6);
  const std::vector<Fermion> m = fixture.apply(kClover, {}, {a, b});
  const auto product = a.dot(reference::gamma5(m[1]));
  EXPECT_LT(std::abs(product - reference::gamma5(m[0]).dot(b)), 1e-12 * std::abs(product));
}

TEST_P(Operator, IsGaugeCovariant) {
  const reference::Gauge links = random_gauge({4, 6, 4, 4}, 7);
  const auto g = reference::random_su3(links.lattice.get_volume(), 8);
  const Fermion psi = random_fermion(links.lattice, 9);
  for (const Action& action : {kClover, kActions.back()}) {
    const Fermion plain = LatticeFixture(get_executor(), links).apply(action, {}, {psi})[0];
    const Fermion rotated =
        LatticeFixture(get_executor(), transformed(links, g)).apply(action, {}, {reference::transformed(psi, g)})[0];
    EXPECT_LT(compute_relative_error(rotated, reference::transformed(plain, g)), 1e-14);
  }
}

TEST_P(Operator, MatchesTheReferenceWithNontemporalStores) {
  if (GetParam() == "cuda") GTEST_SKIP() << "a GPU has one kind of store";
  LatticeFixture fixture(get_executor(), random_gauge({8, 8, 8, 2 * get_executor()->get_chunk_count()}, 16),
                         {.partition = 8});
  const Fermion psi = random_fermion(fixture.get_links().lattice, 17);
  const Fermion expected = reference::apply(fixture.get_links(), kClover, psi);
  for (const Precision precision : {Precision::kSingle, Precision::kDouble}) {
    // The condition under which WilsonDslash uses non-temporal stores.
    ASSERT_GT(get_site_bytes(precision, 2 * kSpinColours) * fixture.get_geometry().get_half_volume() * kMaxRhsCount,
              2 * get_executor()->get_cache_bytes() * get_executor()->get_chunk_count());
    EXPECT_LT(
        compute_relative_error(fixture.apply(kClover, {precision}, std::vector(kMaxRhsCount, psi)).back(), expected),
        get_rounding_error(precision));
  }
}

// With kMaxRhsCount right-hand sides no cache holds a whole time slice, so the dslash goes through z in tiles.
TEST_P(Operator, MatchesTheReferenceWithCacheTiling) {
  // As WilsonDslash counts them: the links and four fields.
  const std::size_t bytes_per_site =
      kFaces * get_link_bytes({}) +
      std::size_t{4} * kMaxRhsCount * get_site_bytes(Precision::kDouble, 2 * kSpinColours);
  const Coord extent = GetParam() == "cuda" ? Coord{10, 6, 10, 4} : Coord{6, 4, 10, 4};
  for (const int partition : {0, 13}) {
    LatticeFixture fixture(get_executor(), random_gauge(extent, 14), {.partition = partition});
    ASSERT_NE(
        fixture.get_lattice().get_stencil(kEven, Precision::kDouble, bytes_per_site).get_sites().interior.item_starts,
        nullptr);
    const Fermion psi = random_fermion(fixture.get_links().lattice, 15);
    EXPECT_LT(compute_relative_error(fixture.apply({}, {}, std::vector(kMaxRhsCount, psi)).back(),
                                     reference::apply(fixture.get_links(), {}, psi)),
              1e-14);
  }
}

TEST_P(Operator, SumsItsNormAndAComplexProduct) {
  LatticeFixture fixture(get_executor(), random_gauge({4, 4, 4, 6}, 10), {.partition = 12});
  const reference::Lattice& lattice = fixture.get_links().lattice;
  const std::vector psi{random_fermion(lattice, 11), random_fermion(lattice, 12)};
  const Field in = fixture.scatter(psi);
  const Field dot_input = fixture.scatter({psi[1], psi[0]});
  const Field out = fixture.make_field(2);
  WilsonMatrix matrix(fixture.get_gauge(), make_wilson_parameters(kClover));
  Reduction sums(fixture.get_context(), lattice.get_volume(), 2, 3);
  SchurOperator(matrix, {}, 2)
      .apply_fused(in.get_parity(kEven),
                   {.out = out.get_parity(kEven).get_view(), .dot_input = dot_input.get_parity(kEven).get_view()},
                   &sums, {}, false);

  const std::vector<double> totals = sums.read_global_totals();
  const std::vector<Fermion> result = fixture.gather(out);
  for (const std::size_t rhs : {0, 1}) {
    EXPECT_NEAR(totals[3 * rhs] / result[rhs].squaredNorm(), 1, 1e-13);
    EXPECT_LT(std::abs(std::complex(totals[3 * rhs + 1], totals[3 * rhs + 2]) - psi[1 - rhs].dot(result[rhs])), 1e-10);
  }
}

TEST_P(Operator, RejectsASingularCloverTerm) {
  LatticeFixture fixture(get_executor(), random_gauge({2, 2, 2, 2}, 13));
  EXPECT_THROW(WilsonMatrix(fixture.get_gauge(), {.kappa = 0.1, .csw = std::nan("")}), CollectiveError);
}

TEST_P(Operator, ADisabledStageLeavesItsSitesUnwritten) {
  LatticeFixture fixture(get_executor(), random_gauge({4, 4, 4, 6}, 18), {.partition = 8});
  const Field in = fixture.scatter({random_fermion(fixture.get_links().lattice, 19)});
  WilsonMatrix matrix(fixture.get_gauge(), make_wilson_parameters({}));
  const auto apply = [&](const StencilStages& stages) {
    const Field out = fixture.make_field(1);
    WilsonDslash(matrix, {}, 1, stages)
        .apply(kEven, in.get_parity(kOdd).get_view(), {.update = {.out = out.get_parity(kEven).get_view()}});
    return fixture.gather(out)[0];
  };
  const Fermion complete = apply({});
  const Eigen::Index slice = complete.size() / 6;
  Fermion interior = Fermion::Zero(complete.size());
  interior.segment(slice, 4 * slice) = complete.segment(slice, 4 * slice);
  EXPECT_LT(compute_relative_error(apply({.boundary = false}), interior), 1e-14);
  EXPECT_LT(compute_relative_error(apply({.interior = false}), complete - interior), 1e-14);
  EXPECT_LT(compute_relative_error(apply({.overlap = false}), complete), 1e-14);
  EXPECT_GT(compute_relative_error(apply({.pack = false}), complete), 0.1);
}

}  // namespace
}  // namespace invert::test
