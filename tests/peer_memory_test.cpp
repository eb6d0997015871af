// Shared GPU memory when a mapping fails or an exception unwinds, with a mock GPU. These run on any number of ranks.
#include "comms/transports/peer_memory.hpp"

#include <gmock/gmock.h>

#include "runtime/error.hpp"
#include "tests/support/lattice_fixture.hpp"

namespace invert::test {
namespace {

int free_count = 0;

// Imported memory is private to this rank, as if stores through the mapping were lost.
class MockGpu final : public Device {
 public:
  explicit MockGpu(bool can_import) : can_import_(can_import) { free_count = 0; }

  Buffer allocate(std::size_t bytes) override {
    return {allocations_.emplace_back(host_->allocate(bytes)).get(), [](void* /*data*/) { ++free_count; }};
  }
  Buffer import_memory(const MemoryHandle& /*handle*/) override {
    return can_import_ ? host_->allocate(1 << 20) : Buffer();
  }

  bool is_gpu() const override { return true; }
  std::string name() const override { return "mock"; }
  std::string get_identity() const override { return name(); }
  std::size_t get_free_bytes() const override { return host_->get_free_bytes(); }
  bool supports_concurrent_processes() const override { return false; }
  Buffer allocate_pinned(std::size_t bytes) override { return host_->allocate(bytes); }
  Buffer pin(std::byte* /*memory*/, std::size_t /*bytes*/) override { return {}; }
  MemoryHandle export_memory(std::byte* /*allocation*/) override { return {}; }
  void store_pattern(std::span<std::uint64_t> words, std::uint64_t first) override {
    host_->store_pattern(words, first);
  }
  bool has_blocking_launches() override { return true; }
  std::function<void()> make_thread_initialiser() const override {
    return [] {};
  }
  Stream& get_stream() override { return host_->get_stream(); }
  std::unique_ptr<Stream> make_side_stream() override { return host_->make_side_stream(); }
  std::unique_ptr<Event> make_event() override { return host_->make_event(); }
  std::function<void()> capture_graph(std::function<void()> work) override { return work; }

 private:
  bool can_import_;
  std::unique_ptr<Device> host_ = make_host_device();
  std::vector<Buffer> allocations_;
};

using SharedGpuMemory = ExecutorTest;
INSTANTIATE_TEST_SUITE_P(, SharedGpuMemory, testing::Values("cpu_direct"), [](const auto& test) { return test.param; });

TEST_P(SharedGpuMemory, IsNotFreedWhileAnExceptionUnwinds) {
  MockGpu gpu(true);
  const Communicator ranks = get_world();
  const auto throw_with_memory = [&] {
    const auto memory = share_gpu_memory(ranks, gpu, 8, ranks.list_ranks());
    throw std::range_error("on one rank");
  };
  EXPECT_THROW(throw_with_memory(), std::range_error);
  EXPECT_EQ(free_count, 0);
  share_gpu_memory(ranks, gpu, 8, ranks.list_ranks());
  EXPECT_EQ(free_count, 1);
}

TEST_P(SharedGpuMemory, AFailedMappingOnOneRankThrowsOnAll) {
  const Communicator ranks = get_world();
  if (ranks.size() == 1) GTEST_SKIP() << "requires rank_count > 1";
  MockGpu gpu(ranks.get_rank() != 1);
  EXPECT_THROW(share_gpu_memory(ranks, gpu, 8, ranks.list_ranks()), CollectiveError);
}

TEST_P(SharedGpuMemory, AMappingThatLosesStoresIsReplacedByMpi) {
  const Communicator ranks = get_world();
  if (ranks.size() == 1) GTEST_SKIP() << "requires rank_count > 1";
  MockGpu gpu(true);
  const ProcessGrid grid(ranks, {1, 1, 1, ranks.size()}, {2, 2, 2, 2}, RankOrder::kCompact);
  const auto direct = make_transport({}, grid, gpu);
  EXPECT_THAT(direct->describe_data_path(get_forward_face(kTime)), testing::StartsWith("MPI"));
  EXPECT_THAT(direct->describe_data_path(get_forward_face(0)), testing::StartsWith("GPU stores"));
}

}  // namespace
}  // namespace invert::test
