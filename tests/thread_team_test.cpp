// The threads that share a CPU's launches.
#include "lattice/executor/thread_team.hpp"

#include <gmock/gmock.h>
#include <omp.h>

#include <stdexcept>

namespace invert::test {
namespace {

constexpr int kChunkCount = 3;

// Each job reads what another thread wrote in the one before.
void expect_ordered_jobs(ThreadTeam& team) {
  constexpr int kJobCount = 500;
  std::array<std::array<int, kChunkCount>, 2> counts{};
  for (int job = 0; job < kJobCount; ++job) {
    team.run([&](int chunk) { counts[(job + 1) % 2][chunk] = counts[job % 2][(chunk + 1) % kChunkCount] + 1; });
  }
  EXPECT_THAT(counts[kJobCount % 2], testing::Each(kJobCount));
}

TEST(ThreadTeam, FinishesEachJobBeforeTheNext) {
  ThreadTeam team(kChunkCount);
  expect_ordered_jobs(team);
  team.run_in_parallel_region([&] { expect_ordered_jobs(team); });
}

// A nested region has only one thread.
TEST(ThreadTeam, RunsAllChunksWithFewerThreads) {
  ThreadTeam team(kChunkCount);
  omp_set_max_active_levels(1);
#pragma omp parallel num_threads(2)
#pragma omp single
  team.run_in_parallel_region([&] { expect_ordered_jobs(team); });
}

TEST(ThreadTeam, PropagatesAnExceptionAndRemainsUsable) {
  ThreadTeam team(kChunkCount);
  EXPECT_THROW(team.run_in_parallel_region([] { throw std::range_error("between two jobs"); }), std::range_error);
  expect_ordered_jobs(team);
}

}  // namespace
}  // namespace invert::test
