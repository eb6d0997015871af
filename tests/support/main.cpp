// GoogleTest under MPI. Tests of the library run on all ranks of the job; only rank 0 prints, unless another fails.
#include <gtest/gtest.h>

#include "comms/cpu_affinity.hpp"
#include "comms/mpi_session.hpp"
#include "tests/support/lattice_fixture.hpp"

int main(int argc, char** argv) {
  const invert::MpiSession mpi;
  const invert::Communicator world = invert::test::get_world();
  invert::set_thread_count(invert::query_cpu_affinity(world.split_by_host()));
  if (!world.is_root()) GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);
  if (!world.all(RUN_ALL_TESTS() == 0)) return 1;
  constexpr int kSkipped = 77;
  const testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  return world.all(tests.skipped_test_count() > 0 && tests.successful_test_count() == 0) ? kSkipped : 0;
}
