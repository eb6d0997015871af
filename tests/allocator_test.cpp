// Pooling and counting of memory, and the estimate that is based on it.
#include "runtime/allocator.hpp"

#include <gtest/gtest.h>

#include "solver/even_odd_solver.hpp"
#include "tests/support/lattice_fixture.hpp"

namespace invert::test {
namespace {

using AllocatorTest = ExecutorTest;
INVERT_ON_EACH_EXECUTOR(AllocatorTest);

TEST_P(AllocatorTest, ReusesAReleasedBlockOfTheSameSize) {
  Allocator allocator(get_executor()->get_device(), false);
  Buffer first = allocator.allocate(4096, MemorySpace::kDevice);
  Buffer second = allocator.allocate(8192, MemorySpace::kDevice);
  const std::byte* const first_address = first.get();
  const std::byte* const second_address = second.get();
  first.reset();
  second.reset();
  second = allocator.allocate(8192, MemorySpace::kDevice);
  first = allocator.allocate(4096, MemorySpace::kDevice);
  EXPECT_EQ(first.get(), first_address);
  EXPECT_EQ(second.get(), second_address);
  EXPECT_EQ(allocator.get_peak_device_bytes(), 12288U);
  EXPECT_NE(allocator.allocate(4096, MemorySpace::kDevice).get(), first_address);
}

TEST_P(AllocatorTest, PeakCountsOnlyMemoryInUse) {
  for (const bool counts_only : {false, true}) {
    Allocator allocator(get_executor()->get_device(), counts_only);
    EXPECT_FALSE(allocator.allocate(0, MemorySpace::kDevice));
    allocator.allocate(1000, MemorySpace::kDevice).reset();
    const Buffer block = allocator.allocate(600, MemorySpace::kDevice);
    EXPECT_EQ(allocator.get_peak_device_bytes(), 1000U);
    allocator.reserve(700, MemorySpace::kDevice).reset();
    allocator.allocate(500, MemorySpace::kDevice).reset();
    EXPECT_EQ(allocator.get_peak_device_bytes(), 1300U);
    EXPECT_EQ(allocator.get_peak_host_bytes(), 0U);
  }
}

TEST_P(AllocatorTest, OnlyAGpuCountsHostMemorySeparately) {
  Device& device = get_executor()->get_device();
  Allocator allocator(device, false);
  const Buffer on_device = allocator.allocate(100, MemorySpace::kDevice);
  const Buffer pinned = allocator.allocate(20, MemorySpace::kPinned);
  const Buffer on_host = allocator.allocate(3, MemorySpace::kHost);
  EXPECT_EQ(allocator.get_peak_device_bytes(), device.is_gpu() ? 100U : 123U);
  EXPECT_EQ(allocator.get_peak_host_bytes(), device.is_gpu() ? 23U : 0U);
}

TEST_P(AllocatorTest, CountsMoreThanTheMachineHas) {
  constexpr std::size_t kPetabyte = std::size_t{1} << 50;
  Allocator allocator(get_executor()->get_device(), true);
  EXPECT_TRUE(allocator.allocate(kPetabyte, MemorySpace::kDevice));
  EXPECT_EQ(allocator.get_peak_device_bytes(), kPetabyte);
}

// Creates a solver that iterates in half precision and, unless `context` is estimating, escalates it to double.
std::size_t measure_solver_peak_bytes(Context& context, const Coord& local_extent, Method method, double csw) {
  constexpr double kUnreachableTolerance = 1e-20;
  Lattice lattice(context, local_extent);
  GaugeField gauge(lattice);
  if (!context.is_estimating()) gauge.set_random(1);
  WilsonMatrix matrix(gauge, {.kappa = 0.02, .csw = csw});
  EvenOddSolver solver(matrix, {.method = method, .sloppy = {Precision::kHalf}, .batch_size = 2});
  Field b(solver.get_descriptor());
  Field x(solver.get_descriptor());
  if (!context.is_estimating()) {
    fill_gaussian_noise(b, 1, 0, b.get_rhs_count());
    const SolveReport report = solver.solve(x, b, StoppingCriterion::make_residual(kUnreachableTolerance, 2000));
    EXPECT_EQ(report.final_precision, Precision::kDouble);
  }
  return context.get_allocator().get_peak_device_bytes();
}

using MemoryEstimateTest = ExecutorTest;
INVERT_ON_EACH_TRANSPORT(MemoryEstimateTest);

TEST_P(MemoryEstimateTest, BoundsThePeakAfterEscalation) {
  const Communicator ranks = get_world();
  const Decomposition decomposition =
      decompose({.local = Coord{8, 8, 4, 4}, .extra_partition = 1 << kTime}, ranks.size());
  for (const auto& [method, csw] : {std::pair{Method::kCg, 1.0}, {Method::kBicgstab, 0.0}}) {
    SCOPED_TRACE(to_string(method));
    Context estimating(get_executor(), ranks, decomposition, {.is_estimating = true});
    Context real = make_context(decomposition);
    const std::size_t estimated_bytes = measure_solver_peak_bytes(estimating, decomposition.local, method, csw);
    const std::size_t real_bytes = measure_solver_peak_bytes(real, decomposition.local, method, csw);
    EXPECT_GE(estimated_bytes, real_bytes);
    EXPECT_LE(estimated_bytes, real_bytes + real_bytes / 4);
  }
}

}  // namespace
}  // namespace invert::test
