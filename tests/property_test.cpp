// Solves with parameters drawn at random, verified with the reference operator. These run on any number of ranks.
#include <fmt/ranges.h>

#include <random>

#include "measure/source_field.hpp"
#include "tests/support/lattice_fixture.hpp"

namespace invert::test {
namespace {

using Property = ExecutorTest;
INVERT_ON_EACH_TRANSPORT(Property);

// INVERT_DRAWS overrides draw_count.
TEST_P(Property, RandomParametersSolveTheReferenceSystem) {
  const char* requested_count = std::getenv("INVERT_DRAWS");
  const int draw_count = requested_count != nullptr ? std::stoi(requested_count) : 6;
  std::seed_seq seed(GetParam().begin(), GetParam().end());
  std::mt19937 random(seed);
  const auto draw_below = [&](std::size_t bound) { return static_cast<int>(random() % bound); };
  const std::vector<Coord> grids = list_factorisations(get_world().size());

  for (int draw = 0; draw < draw_count; ++draw) {
    const Layout layout{grids[draw_below(grids.size())], draw_below(16), get_transport()};
    Coord lattice{};
    Coord x{};
    for (int mu = 0; mu < kDims; ++mu) {
      lattice[mu] = 2 * (1 + draw_below(layout.grid[mu] == 1 ? 3 : 2)) * layout.grid[mu];
      x[mu] = draw_below(lattice[mu]);
    }
    const Source source{static_cast<Source::Kind>(draw_below(5)), x, {1.5, 3}};
    reference::Action action{-0.5 + 0.25 * draw_below(8), 0.6 * draw_below(3), draw_below(3) - 1.0};
    if (draw_below(2) == 0) action.mu = 0.1 * (draw_below(9) - 4);
    if (draw_below(2) == 0) action.theta = {1.0 * draw_below(4), -0.5 * draw_below(4), 2.0 * draw_below(4)};
    if (draw_below(2) == 0) {
      action.anisotropy = 1 + 0.5 * draw_below(3);
      action.nu = 1 + 0.1 * draw_below(3);
      action.csw_t = 0.4 * draw_below(3);
    }
    action.is_open = draw_below(3) == 0 && lattice[kTime] >= 4;
    if (action.is_open) action.boundary_cf = 1 + 0.2 * draw_below(2);
    SolverParameters parameters =
        make_solver_parameters(kPrecisions[draw_below(3)], draw_below(2) == 0 ? kFullLink : kTwoRowLink);
    parameters.method = static_cast<Method>(draw_below(2));
    parameters.polynomial_terms = 1 + draw_below(4);
    SCOPED_TRACE(fmt::format("draw {}: lattice {}, grid {}, mask {}, source kind {} at {}, {}", draw,
                             fmt::join(lattice, " "), fmt::join(layout.grid, " "), layout.partition,
                             static_cast<int>(source.kind), fmt::join(source.position, ","),
                             to_string(parameters.method)));

    LatticeFixture fixture(get_executor(), reference::random_gauge(lattice, random()), layout);
    Field b = fixture.make_field(1 + draw_below(3));
    SourceField(source, fixture.get_gauge(), draw).fill(b, draw_below(10));
    fixture.solve_and_check(action, parameters, fixture.gather(b));
  }
}

}  // namespace
}  // namespace invert::test
