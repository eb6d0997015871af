// The identities that define the levels of multigrid, on all ranks of the job and with every transport.
#include "comms/text.hpp"
#include "solver/multigrid/multigrid.hpp"
#include "tests/support/block_values.hpp"
#include "tests/support/lattice_fixture.hpp"

namespace invert::test {
namespace {

using Coarse = ExecutorTest;
INVERT_ON_EACH_TRANSPORT(Coarse);

constexpr int kColumnCount = 2;

struct LevelCase {
  Coord local;
  std::vector<Coord> blocks;
};

// Local coarse extents of 1, 2, 3 and 5, and aggregates with odd extents.
const std::array kLevelCases{LevelCase{{6, 4, 2, 4}, {{2, 2, 2, 2}, {3, 1, 1, 2}, {1, 2, 1, 1}}},
                             LevelCase{{2, 2, 10, 6}, {{2, 2, 2, 3}, {1, 1, 5, 1}}},
                             LevelCase{{6, 14, 2, 2}, {{3, 7, 1, 1}, {2, 2, 1, 1}}}};

Coord multiply_extents(Coord local, const Coord& grid) {
  for (int mu = 0; mu < kDims; ++mu) local[mu] *= grid[mu];
  return local;
}

// Only the coarsest level is dense. The levels from `first_replicated` on are replicated.
std::vector<MultigridLevel> make_levels(const Coord& global, const std::vector<Coord>& blocks, int first_replicated) {
  std::vector<MultigridLevel> levels{{global, kSpinColours}};
  for (const Coord& block : blocks) {
    levels.back().block = block;
    levels.back().vector_count = levels.size() == 1 ? 6 : 4;
    MultigridLevel coarse{levels.back().extent, 2 * levels.back().vector_count};
    for (int mu = 0; mu < kDims; ++mu) coarse.extent[mu] /= block[mu];
    coarse.is_dense = levels.size() == blocks.size();
    coarse.is_replicated = coarse.is_dense || std::ssize(levels) >= first_replicated;
    levels.push_back(coarse);
  }
  return levels;
}

BlockArray select_odd_sites(const CoarseLattice& lattice, const BlockMatrices& vector) {
  return vector.get_view().select(lattice.get_first_site(kOdd));
}

BlockMatrices make_random_vector(const CoarseMatrix& matrix) {
  const CoarseLattice& lattice = matrix.get_lattice();
  return make_random_blocks(lattice.get_context(),
                            {matrix.get_component_count(), kColumnCount, lattice.get_site_count()},
                            lattice.is_replicated() ? 0 : get_world().get_rank());
}

BlockMatrices apply_matrix(const CoarseMatrix& matrix, const BlockMatrices& in, float shift = 0) {
  BlockMatrices out(in.get_context(), in.get_shape());
  multiply_sites(out, matrix.get_diagonal(), in.get_view(), {in.get_view(), shift});
  CoarseStencil stencil(matrix.get_lattice(), kAllSites, matrix.get_component_count(), kColumnCount);
  stencil.apply(matrix.get_links(),
                {in.get_view(), select_odd_sites(matrix.get_lattice(), in), out.get_view(), 1, {{{out.get_view()}}}});
  in.get_context().synchronize();
  return out;
}

// apply() replaces the finer level's `vector` by M times it.
void check_galerkin_identities(const Coarsening& coarse, std::span<const ParityVector> vector,
                               const std::function<void()>& apply) {
  const BlockMatrices in = make_random_vector(coarse.galerkin);
  const BlockMatrices out(in.get_context(), in.get_shape());
  coarse.transfer.prolong(vector, in.get_view(), kColumnCount);
  coarse.transfer.restrict_to(out.get_view(), vector, kColumnCount);
  EXPECT_LT(compute_block_error(out, in), kHalfTolerance) << "P^+ P";
  apply();
  coarse.transfer.restrict_to(out.get_view(), vector, kColumnCount);
  EXPECT_LT(compute_block_error(apply_matrix(coarse.galerkin, in), out), kHalfTolerance) << "P^+ M P";
}

// For b = M x, the inverse and the even-odd system must both give x back.
void check_solver(const Coarsening& coarse, float shift) {
  const CoarseMatrix& matrix = coarse.get_matrix();
  const BlockMatrices x = make_random_vector(matrix);
  const BlockMatrices b = apply_matrix(matrix, x, shift);
  BlockMatrices solution(x.get_context(), x.get_shape());
  if (coarse.inverse) coarse.inverse->apply(solution, b);
  if (coarse.scaled) {
    CoarseLevel level(*coarse.scaled, kColumnCount);
    BlockMatrices even = level.make_vector();
    BlockMatrices source = level.make_vector();
    BlockMatrices image = level.make_vector();
    even.copy_blocks(x.get_view(), even.get_shape().block_count);
    level.prepare(source, solution, b);
    level.apply(image, even);
    EXPECT_LT(compute_block_error(image, source), kHalfTolerance) << "S x_e";
    level.reconstruct(solution, even);
    x.get_context().synchronize();
  }
  EXPECT_LT(compute_block_error(solution, x), 3 * kHalfTolerance) << "M^-1 M x";
}

void check_levels(LatticeFixture& fixture, const reference::Action& action, LinkFormat format,
                  const std::vector<MultigridLevel>& levels) {
  WilsonMatrix matrix(fixture.get_gauge(), make_wilson_parameters(action));
  Multigrid multigrid(matrix, format, levels, 4);
  ASSERT_TRUE(multigrid.set_up(1));
  const Coarsenings coarsenings = multigrid.get_coarsenings();

  Field spinor(fixture.make_field(kColumnCount).get_descriptor().with_precision(format.precision));
  const std::array parities{spinor.get_parity(kEven), spinor.get_parity(kOdd)};
  check_galerkin_identities(*coarsenings[0], {{{kEven, parities.data()}, {kOdd, &parities[kOdd]}}}, [&] {
    GlobalField values = gather_global_field(spinor);
    for (auto column : values.colwise())
      column = matrix.get_normalisation() * reference::apply(fixture.get_links(), action, column);
    copy_field(spinor, scatter_global_field(spinor.get_descriptor(), values));
  });
  for (std::size_t index = 1; index < coarsenings.size(); ++index) {
    SCOPED_TRACE(testing::Message() << "level " << index + 1);
    const CoarseMatrix& finer = coarsenings[index - 1]->get_matrix();
    BlockMatrices vector = make_random_vector(finer);
    check_galerkin_identities(
        *coarsenings[index], {{{kEven, vector.get_view()}, {kOdd, select_odd_sites(finer.get_lattice(), vector)}}},
        [&] { vector.copy_blocks(apply_matrix(finer, vector).get_view(), vector.get_shape().block_count); });
  }
  const double diagonal = 1 / matrix.get_normalisation();
  matrix.set_mass({convert_mass_to_kappa(action.mass + 0.25 * diagonal), -2 * action.mu});
  ASSERT_TRUE(multigrid.update_mass());
  for (const auto& coarse : coarsenings) check_solver(*coarse, 0.25F);
}

// The grids that divide one direction, and one that divides two.
std::vector<Coord> list_grids() {
  std::vector<Coord> grids = list_factorisations(get_world().size());
  std::erase_if(grids, [](const Coord& grid) { return std::ranges::count(grid, 1) < 3 && grid != Coord{2, 1, 1, 2}; });
  return grids;
}

TEST_P(Coarse, OperatorsAreGalerkinProductsOnEveryGrid) {
  for (const Coord& grid : list_grids()) {
    for (const auto& [local, blocks] : kLevelCases) {
      SCOPED_TRACE(format_extent(local) + " on " + format_extent(grid));
      const Coord global = multiply_extents(local, grid);
      LatticeFixture fixture(get_executor(), reference::random_gauge(global, 1), {grid, 0, get_transport()});
      check_levels(fixture, {.csw = 1.3}, {Precision::kHalf, kTwoRowLink}, make_levels(global, blocks, 3));
    }
  }
}

TEST_P(Coarse, OperatorsAreGalerkinProductsWithEveryMaskAndFormat) {
  const Coord grid{1, get_world().size(), 1, 1};
  const auto& [local, blocks] = kLevelCases[0];
  const Coord global = multiply_extents(local, grid);
  for (int mask = get_world().size() > 1 ? 13 : 0; mask < 16; ++mask) {
    SCOPED_TRACE(testing::Message() << "mask " << mask);
    LatticeFixture fixture(get_executor(), reference::random_gauge(global, 2), {grid, mask, get_transport()});
    check_levels(fixture, {.csw = mask < 8 ? 0 : 1.3, .time_phase = mask % 5 == 0 ? 1.0 : -1.0},
                 {kPrecisions[mask % 3], mask % 2 == 0 ? kFullLink : kTwoRowLink},
                 make_levels(global, blocks, 1 + mask / 3 % 3));
  }
}

// Open boundaries are left out, since the reference has another diagonal on their decoupled slices.
TEST_P(Coarse, OperatorsAreGalerkinProductsOfEveryAction) {
  const Coord grid{1, 1, 1, get_world().size()};
  const auto& [local, blocks] = kLevelCases[0];
  const Coord global = multiply_extents(local, grid);
  LatticeFixture fixture(get_executor(), reference::random_gauge(global, 3), {grid, 1, get_transport()});
  for (int index = 0; index < std::ssize(kActions); ++index) {
    SCOPED_TRACE(testing::Message() << "action " << index);
    for (const int reals : {kFullLink, kTwoRowLink}) {
      if (!kActions[index].is_open)
        check_levels(fixture, kActions[index], {kPrecisions[index % 3], reals}, make_levels(global, blocks, 2));
    }
  }
}

// With a single column, the iterations tell a working coarse correction from none.
TEST_P(Coarse, SolveIsTheSameOnEveryGrid) {
  const int rank_count = get_world().size();
  const int extent = rank_count == 3 ? 6 : 8;
  const Coord global{extent, 4, 4, extent};
  const reference::Action action{.mass = 0.02};
  const auto solve = [&](const Coord& grid, int first_replicated) {
    LatticeFixture fixture(get_executor(), reference::unit_gauge(global), {grid, 0, get_transport()});
    WilsonMatrix matrix(fixture.get_gauge(), make_wilson_parameters(action));
    SolverParameters parameters = make_solver_parameters(Precision::kHalf);
    parameters.method = Method::kMultigrid;
    Multigrid multigrid(matrix, parameters.sloppy, make_levels(global, {{2, 2, 2, 2}, {1, 2, 2, 1}}, first_replicated),
                        3);
    multigrid.set_up(1);
    const Fermion source = reference::point_fermion(fixture.get_links().lattice, {}, 0);
    Field x = fixture.make_field(1);
    const SolveReport report = EvenOddSolver(matrix, parameters, &multigrid)
                                   .solve(x, fixture.scatter({source}), StoppingCriterion::make_residual(1e-10, 100));
    EXPECT_EQ(report.final_method, Method::kMultigrid);
    EXPECT_LT(compute_relative_error(reference::apply(fixture.get_links(), action, fixture.gather(x)[0]), source),
              1e-10);
    return report.rhs[0].iterations;
  };
  const int iterations = solve({rank_count, 1, 1, 1}, 2);
  EXPECT_NEAR(solve({1, 1, 1, rank_count}, 2), iterations, 1);
  EXPECT_NEAR(solve({1, 1, 1, rank_count}, 1), iterations, 1);
}

TEST_P(Coarse, NoiseDependsOnlyOnTheGlobalSiteAndTheColumn) {
  const int rank_count = get_world().size();
  const Coord global{2 * rank_count, 2, 4, 2 * rank_count};
  const auto draw_noise = [&](const Coord& grid, int first_rhs, int rhs_count) {
    LatticeFixture fixture(get_executor(), reference::unit_gauge(global), {grid, first_rhs, get_transport()});
    WilsonMatrix matrix(fixture.get_gauge(), {0.1});
    const FineLevel level(matrix, {Precision::kSingle}, rhs_count);
    Field noise = level.make_vector();
    level.fill_noise(noise, first_rhs);
    return gather_global_field(noise);
  };
  const GlobalField noise = draw_noise({rank_count, 1, 1, 1}, 0, 3);
  EXPECT_EQ(noise.squaredNorm(), noise.size());
  EXPECT_TRUE(noise.col(0) != noise.col(1));
  EXPECT_TRUE(noise.rightCols(2) == draw_noise({1, 1, 1, rank_count}, 1, 2));
}

}  // namespace
}  // namespace invert::test
