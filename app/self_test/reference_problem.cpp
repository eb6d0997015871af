#include "app/self_test/reference_problem.hpp"

#include <fmt/format.h>

#include <numeric>

#include "comms/process_grid.hpp"
#include "dirac/algebra/su3.hpp"
#include "lattice/random.hpp"

namespace invert {
namespace {

constexpr Coord kCellExtent{8, 8, 8, 8};
constexpr std::int64_t kCellVolume = compute_volume(kCellExtent);
constexpr int kCellSpinCount = 4;
constexpr int kCellRhsCount = 2;
constexpr std::uint64_t kCellSeed = 1;
constexpr std::uint64_t kTransformationSeed = 2;

// An antiperiodic sign would be in every repetition of the cell.
constexpr WilsonParameters kCellOperator{
    .kappa = convert_mass_to_kappa(0.1), .csw = 1, .time_boundary = TimeBoundary::kPeriodic};

// Half precision is stated, so that the iteration count does not depend on the defaults of a target or transport.
SolverOptions make_cell_solver_options() {
  return {.method = Method::kCg, .tolerance = 1e-12, .max_iterations = 500, .sloppy_precision = Precision::kHalf};
}

Link draw_su3_matrix(std::uint64_t seed, std::int64_t index) {
  RandomStream stream(seed, RandomUse::kRandomLinks, index, 0);
  Link matrix = Link::zero();
  for (Complex<double>& entry : matrix.entries) entry = stream.draw_gaussian();
  return project_to_su3(matrix);
}

// g(site); `site` may be one step beyond the lattice.
Link get_transformation(Coord site, const Coord& global) {
  for (int mu = 0; mu < kDims; ++mu) site[mu] %= global[mu];
  return draw_su3_matrix(kTransformationSeed, to_lexicographic(site, global));
}

Link load_link(std::span<const std::complex<double>> links, std::int64_t index) {
  Link link = Link::zero();
  for (int i = 0; const std::complex<double>& entry : links.subspan(index * Link::kSize, Link::kSize))
    link[i++] = {entry.real(), entry.imag()};
  return link;
}

void store_link(std::span<std::complex<double>> links, std::int64_t index, const Link& link) {
  for (int i = 0; i < Link::kSize; ++i) links[index * Link::kSize + i] = {link[i].re, link[i].im};
}

// Multiplies all right-hand sides of `spinors` at the site `index` by `matrix`.
void transform_spinors(std::span<std::complex<double>> spinors, std::int64_t index, const Link& matrix) {
  for (int rhs = 0; rhs < kCellRhsCount; ++rhs) {
    for (int spin = 0; spin < kCellSpinCount; ++spin) {
      const auto vector = spinors.subspan(((rhs * kCellVolume + index) * kCellSpinCount + spin) * kColours, kColours);
      std::array<std::complex<double>, kColours> product{};
      for (int row = 0; row < kColours; ++row) {
        for (int col = 0; col < kColours; ++col)
          product[row] += std::complex(matrix(row, col).re, matrix(row, col).im) * vector[col];
      }
      std::ranges::copy(product, vector.begin());
    }
  }
}

}  // namespace

// a + b < a b + 1 for a, b > 1, so the grid with the least sum of factors divides the most directions.
Decomposition decompose_self_test(int rank_count, const std::optional<Coord>& grid) {
  const auto sum_factors = [](const Coord& factors) { return std::reduce(factors.begin(), factors.end()); };
  return decompose({.local = kCellExtent,
                    .grid = grid.value_or(std::ranges::min(list_factorisations(rank_count), {}, sum_factors)),
                    .extra_partition = (1 << kDims) - 1},
                   rank_count);
}

BlockProblem make_cell_problem() {
  BlockProblem cell;
  cell.links.resize(kCellVolume * kDims * Link::kSize);
  for (std::int64_t index = 0; index < kCellVolume * kDims; ++index)
    store_link(cell.links, index, draw_su3_matrix(kCellSeed, index));
  cell.source.resize(kCellRhsCount * kCellVolume * kCellSpinCount * kColours);
  RandomStream stream(kCellSeed, RandomUse::kNoiseSource, 0, 0);
  for (std::complex<double>& entry : cell.source) {
    const Complex<double> noise = stream.draw_gaussian();
    entry = {noise.re, noise.im};
  }
  cell.solution.resize(cell.source.size());
  return cell;
}

BlockProblem transform_cell_problem(const BlockProblem& cell, const Coord& origin, const Coord& global) {
  BlockProblem block = cell;
  for (std::int64_t index = 0; index < kCellVolume; ++index) {
    Coord site = from_lexicographic(index, kCellExtent);
    for (int mu = 0; mu < kDims; ++mu) site[mu] += origin[mu];
    const Link matrix = get_transformation(site, global);
    for (int mu = 0; mu < kDims; ++mu) {
      const Link next_matrix = get_transformation(shift_coordinate(site, get_forward_face(mu)), global);
      const std::int64_t link_index = index * kDims + mu;
      // The projection removes the rounding errors that would prevent the compression of links to two rows.
      store_link(block.links, link_index,
                 project_to_su3(matrix * load_link(cell.links, link_index) * dagger(next_matrix)));
    }
    transform_spinors(block.source, index, matrix);
    transform_spinors(block.solution, index, matrix);
  }
  return block;
}

SolveSummary solve_block_problem(const api::Lattice& lattice, BlockProblem& problem) {
  api::GaugeField gauge(lattice);
  gauge.set_links(problem.links);
  std::ranges::fill(problem.solution, 0);
  const SolveReport report =
      api::Solver(gauge, kCellOperator, make_cell_solver_options()).solve(problem.source, problem.solution);
  return {report.is_converged(), std::ranges::max(report.rhs, {}, &RhsReport::iterations).iterations,
          report.final_precision};
}

ReferenceSolution solve_reference() {
  const api::Context context(
      {.communicator = MPI_COMM_SELF, .target = api::TargetKind::kCpu, .sets_thread_count = false});
  BlockProblem cell = make_cell_problem();
  // p2p creates no MPI window, so the reference does not depend on support for them.
  const SolveSummary solve =
      solve_block_problem(api::Lattice(context, kCellExtent, {.transport = TransportKind::kP2p}), cell);
  if (!solve.is_converged)
    throw std::runtime_error(
        fmt::format("the one-rank solve of --self-test did not converge in {} iterations", solve.iterations));
  return {std::move(cell), solve};
}

}  // namespace invert
