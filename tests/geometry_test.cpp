// Index arithmetic, random streams, and the decomposition of a lattice.
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "dirac/gauge/gauge_kernels.hpp"
#include "lattice/lattice.hpp"
#include "runtime/error.hpp"

namespace invert::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Coord kHuge{192, 192, 192, 384};

void expect_consistent(const Geometry& geometry, int parity, int index) {
  const Site site = geometry.get_site(parity, index);
  ASSERT_EQ(Geometry::get_parity(site.x), parity);
  ASSERT_EQ(geometry.get_index(site.x), index);
  for (int face = 0; face < kFaces; ++face) {
    const int mu = get_face_dimension(face);
    ASSERT_TRUE(site.x[mu] >= 0 && site.x[mu] < geometry.get_local_extent()[mu]);
    Coord next = shift_coordinate(site.x, face);
    next[mu] = (next[mu] + geometry.get_local_extent()[mu]) % geometry.get_local_extent()[mu];
    ASSERT_EQ(geometry.get_site(1 - parity, geometry.get_local_neighbour(site, face).index).x, next);
  }
}

TEST(Geometry, NumbersEverySiteOnce) {
  for (const Coord& extent : {Coord{2, 2, 2, 2}, Coord{4, 6, 8, 10}, Coord{14, 2, 6, 2}}) {
    for (const int partition : {0, 1}) {
      const Geometry geometry(extent, extent, {}, partition);
      for (int index = 0; index < geometry.get_volume(); ++index) expect_consistent(geometry, index % 2, index / 2);
    }
  }
}

TEST(Geometry, IsCorrectOnAHugeLattice) {
  const Decomposition blocks = decompose({.global = kHuge, .grid = Coord{2, 1, 1, 2}}, 4);
  const Geometry geometry = make_geometry(blocks, {1, 0, 0, 1});
  EXPECT_EQ(geometry.get_global_index({95, 191, 191, 191}), 2'717'908'991);
  EXPECT_EQ(geometry.get_padded_index({96, 191, 191, 192}), std::int64_t{98} * 192 * 192 * 194 - 1);
  std::mt19937 engine(1);  // NOLINT(bugprone-random-generator-seed): the test must be reproducible
  for (int trial = 0; trial < 10000; ++trial) {
    expect_consistent(geometry, trial % 2, static_cast<int>(engine() % geometry.get_half_volume()));
  }
  expect_consistent(geometry, kOdd, geometry.get_half_volume() - 1);
}

TEST(RandomStreams, DependOnTheWholeGlobalIndexAndNotOnTheGrid) {
  const auto draw_first_number = [](const Coord& grid, const Coord& position, const Coord& x) {
    const GaugeView gauge{
        make_geometry(decompose({.global = kHuge, .grid = grid}, static_cast<int>(compute_volume(grid))), position),
        nullptr};
    return gauge.make_random_stream(7, RandomUse::kHeatbath, x, kTime, 5).draw_uniform_pair().re;
  };
  EXPECT_EQ(draw_first_number({1, 1, 1, 4}, {0, 0, 0, 3}, {191, 191, 191, 95}),
            draw_first_number({8, 8, 8, 8}, {7, 7, 7, 7}, {23, 23, 23, 47}));

  // Links whose numbers differ by multiples of 2^32.
  std::set<double> numbers;
  for (const std::int64_t site : {std::int64_t{5}, 5 + (std::int64_t{1} << 30), 5 + (std::int64_t{1} << 31)}) {
    Coord x = from_lexicographic(site, kHuge);
    const int block = x[kTime] / 96;
    x[kTime] %= 96;
    numbers.insert(draw_first_number({1, 1, 1, 4}, {0, 0, 0, block}, x));
  }
  EXPECT_EQ(numbers.size(), 3);
}

// Random123's known answer for Philox 4x32-10 with a zero counter and key begins 6627e8d5 e169c58d.
TEST(RandomStreams, ArePhilox) {
  EXPECT_EQ(RandomStream(0, RandomUse::kRandomLinks, 0, 0).draw_uniform_pair().re, (0x6627e8d5e169c + 0.5) * 0x1p-52);
}

TEST(Decomposition, MinimisesTheSurface) {
  EXPECT_EQ(decompose({.global = Coord{8, 8, 8, 8}}, 2).grid, (Coord{1, 1, 1, 2}));
  EXPECT_EQ(decompose({.global = Coord{64, 8, 8, 8}}, 4).grid, (Coord{4, 1, 1, 1}));
  EXPECT_EQ(decompose({.global = Coord{8, 12, 8, 8}}, 3).grid, (Coord{1, 3, 1, 1}));
  EXPECT_EQ(decompose({.global = Coord{8, 8, 8, 8}, .local = Coord{4, 8, 2, 8}}, 8).grid, (Coord{2, 1, 4, 1}));
  const Decomposition weak =
      decompose({.local = Coord{4, 4, 4, 4}, .grid = Coord{2, 1, 3, 1}, .extra_partition = 8}, 6);
  EXPECT_EQ(weak.global, (Coord{8, 4, 12, 4}));
  EXPECT_EQ(weak.partition, 13);
}

TEST(Decomposition, SuggestsValidGrids) {
  const auto expect_usage_error = [](const DecompositionRequest& request, int ranks, const char* cause,
                                     const char* suggestion) {
    EXPECT_THAT([&] { decompose(request, ranks); },
                ThrowsMessage<UsageError>(AllOf(HasSubstr(cause), HasSubstr(suggestion))));
  };
  const Coord lattice{4, 4, 8, 6};
  expect_usage_error({.global = lattice, .grid = Coord{1, 1, 1, 2}}, 2, "odd in t", "`grid` 1 1 2 1");
  expect_usage_error({.global = lattice, .grid = Coord{1, 1, 2, 2}}, 2, "needs 4 ranks", "`grid` 1 1 2 1");
  expect_usage_error({.global = lattice, .grid = Coord{3, 1, 1, 1}}, 3, "does not divide", "`grid` 1 1 1 3");
  expect_usage_error({.global = lattice}, 5, "no grid of 5 ranks", "on 4 ranks: `grid` 1 1 4 1");
  expect_usage_error({.global = lattice, .local = Coord{4, 4, 4, 4}}, 2, "blocks of 4x4x4x4", "without `local`");
  expect_usage_error({.local = Coord{4, 3, 4, 4}}, 2, "odd in y", "no grid can work");
}

TEST(RankOrder, MatchesQuda) {
  const std::vector<int> one_host(6, 0);
  EXPECT_EQ(arrange_ranks({2, 1, 1, 3}, {4, 4, 4, 4}, RankOrder::kColumn, one_host)[1], (Coord{0, 0, 0, 1}));
  EXPECT_EQ(arrange_ranks({2, 1, 1, 3}, {4, 4, 4, 4}, RankOrder::kRow, one_host)[1], (Coord{1, 0, 0, 0}));
}

TEST(RankOrder, GivesEachHostACompactBlock) {
  std::vector<int> hosts(64);
  for (int rank = 0; rank < 64; ++rank) hosts[rank] = rank % 16;  // round-robin
  const std::vector<Coord> positions = arrange_ranks({8, 8, 1, 1}, {4, 4, 4, 4}, RankOrder::kCompact, hosts);
  EXPECT_EQ(std::set(positions.begin(), positions.end()).size(), 64);
  for (int rank = 16; rank < 64; ++rank) {
    for (const int mu : {0, 1}) EXPECT_EQ(positions[rank][mu] / 2, positions[rank % 16][mu] / 2);
  }
}

}  // namespace
}  // namespace invert::test
