// Halo channels and allreduces in isolation.
#include "tests/support/lattice_fixture.hpp"
#include "tests/support/transport_checks.hpp"

namespace invert::test {
namespace {

using Transports = ExecutorTest;
INVERT_ON_EACH_TRANSPORT(Transports);

TEST_P(Transports, TenThousandExchangesDeliverTheCorrectRoundAndFace) {
  Context context = make_context(decompose_with_all_faces());
  exchange_and_check(context, context.get_transport(), 5, 100, 100);
}

TEST_P(Transports, DeliverLargeMessages) {
  Context context = make_context(decompose_with_all_faces());
  for (const int word_count : {1000, 70000}) exchange_and_check(context, context.get_transport(), word_count, 3, 5);
}

TEST_P(Transports, AllreduceIsBitwiseIdenticalOnEveryRank) {
  const Context context = make_context(decompose_with_all_faces());
  sum_and_check(context, context.get_transport(), 300);
}

}  // namespace
}  // namespace invert::test
