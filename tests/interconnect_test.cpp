// The transport over an Interconnect, its probe, and the choice of the direct transport, with MPI in place of a GPU
// library. Ranks of one host have peer access, so the tests of that choice need the launcher two_hosts.
#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "comms/transports/direct.hpp"
#include "comms/transports/interconnect_transport.hpp"
#include "runtime/error.hpp"
#include "tests/support/lattice_fixture.hpp"
#include "tests/support/transport_checks.hpp"

namespace invert::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

enum class Defect { kNone, kSlow, kCorruptsHalo, kCorruptsSum, kFails, kHangs };

// The defect is on the last rank only.
class MpiInterconnect final : public Interconnect {
 public:
  MpiInterconnect(const ProcessGrid& grid, Defect defect)
      : ranks_(Communicator::duplicate(grid.get_ranks().get_handle())),
        name_(defect == Defect::kSlow ? "slow mock" : "mock"),
        defect_(ranks_.get_rank() == ranks_.size() - 1 ? defect : Defect::kNone) {}

  std::string describe_data_path() const override { return name_; }

  void connect() override {
    if (defect_ == Defect::kFails) throw std::runtime_error("the mock has no network");
    while (defect_ == Defect::kHangs) std::this_thread::sleep_for(std::chrono::hours(1));
  }

  Buffer allocate(std::size_t bytes) override { return make_host_device()->allocate(bytes); }

  void exchange(std::span<const ShiftMessage> messages, Stream& /*stream*/) override {
    if (defect_ == Defect::kSlow) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    for (const auto& [source, destination, signal, bytes, receiver, sender] : messages) {
      const auto count = static_cast<int>(bytes);
      MPI_Sendrecv(source, count, MPI_BYTE, receiver.value_or(MPI_PROC_NULL), 0, destination, count, MPI_BYTE,
                   sender.value_or(MPI_PROC_NULL), 0, ranks_.get_handle(), MPI_STATUS_IGNORE);
      if (defect_ == Defect::kCorruptsHalo) destination[bytes - 1] ^= std::byte{1};
    }
  }

  void gather(double* table, const double* values, int count, Stream& /*stream*/) override {
    MPI_Allgather(values, count, MPI_DOUBLE, table, count, MPI_DOUBLE, ranks_.get_handle());
    if (defect_ == Defect::kCorruptsSum) table[0] = 0;
  }

  void abort() override {}

 private:
  Communicator ranks_;
  std::string name_;
  Defect defect_;
};

template <Defect Kind>
std::shared_ptr<Interconnect> make_mock(const ProcessGrid& grid, Device& /*device*/) {
  return std::make_shared<MpiInterconnect>(grid, Kind);
}

class Interconnects : public testing::Test {
 protected:
  Device& get_device() { return context_.get_executor().get_device(); }
  std::unique_ptr<Transport> make_mock_transport(InterconnectFactory* factory) {
    return make_interconnect_transport(factory, context_.get_grid(), get_device());
  }

  Context context_{make_cpu_executor(list_vector_widths().front()), get_world(), decompose_with_all_faces(), {}};
};

TEST_F(Interconnects, DeliverHalosAndSums) {
  const auto transport = make_mock_transport(make_mock<Defect::kNone>);
  exchange_and_check(context_, *transport, 5, 3, 20);
  exchange_and_check(context_, *transport, 20000, 1, 3);
  sum_and_check(context_, *transport, 30);
}

TEST_F(Interconnects, ProbeRejectsWrongData) {
  EXPECT_THAT([&] { make_mock_transport(make_mock<Defect::kCorruptsHalo>); },
              ThrowsMessage<CollectiveError>(HasSubstr("wrong test pattern")));
  EXPECT_THAT([&] { make_mock_transport(make_mock<Defect::kCorruptsSum>); },
              ThrowsMessage<CollectiveError>(HasSubstr("wrong test values")));
}

class InterconnectsOnHosts : public Interconnects {
 protected:
  void SetUp() override {
    if (context_.get_grid().get_host_ranks().size() == get_world().size()) GTEST_SKIP() << "the ranks share one host";
  }

  std::unique_ptr<Transport> make_direct(const std::vector<InterconnectFactory*>& factories, double timeout = 60) {
    return make_direct_transport({}, context_.get_grid(), get_device(), factories,
                                 std::chrono::duration<double>(timeout));
  }

  static std::set<std::string> list_data_paths(const Transport& transport) {
    std::set<std::string> paths;
    for (int face = 0; face < kFaces; ++face) paths.insert(transport.describe_data_path(face));
    return paths;
  }
};

TEST_F(InterconnectsOnHosts, DirectComposesSharedMemoryWithTheFastestThatWorks) {
  const auto transport = make_direct({make_mock<Defect::kCorruptsHalo>, make_mock<Defect::kSlow>,
                                      make_mock<Defect::kNone>, make_mock<Defect::kFails>});
  EXPECT_THAT(list_data_paths(*transport), testing::ElementsAre("mock", "shared memory"));
  EXPECT_THAT(transport->get_warnings(),
              testing::ElementsAre(HasSubstr("wrong test pattern"), HasSubstr("no network")));
  exchange_and_check(context_, *transport, 5, 3, 20);
}

TEST_F(InterconnectsOnHosts, DirectDropsOneThatHangs) {
  const auto transport = make_direct({make_mock<Defect::kHangs>}, 0.5);
  EXPECT_THAT(list_data_paths(*transport), testing::ElementsAre("MPI messages", "shared memory"));
  EXPECT_THAT(transport->get_warnings(), Contains(HasSubstr("mock did not connect the ranks within 0.5 s")));
  exchange_and_check(context_, *transport, 5, 1, 10);
}

TEST_F(InterconnectsOnHosts, ChoiceDoesNotChangeTheBitsOfASum) {
  EXPECT_EQ(sum_and_check(context_, *make_direct({make_mock<Defect::kNone>}), 4),
            sum_and_check(context_, *make_direct({}), 4));
}

}  // namespace
}  // namespace invert::test
