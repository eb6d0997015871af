#include "comms/transports/interconnect_probe.hpp"

#include <fmt/format.h>

#include <numeric>

#include "runtime/clock.hpp"
#include "runtime/error.hpp"
#include "runtime/timeout.hpp"

namespace invert {
namespace {

// The stages of a probe. It owns all that they use, since one that times out keeps running.
class InterconnectProbe {
 public:
  InterconnectProbe(std::shared_ptr<Interconnect> interconnect, const Communicator& ranks, Device& device,
                    const FacePeers& peers)
      : interconnect_(std::move(interconnect)),
        rank_(ranks.get_rank()),
        rank_count_(ranks.size()),
        peers_(peers),
        stream_(device.make_side_stream()) {}

  void connect() { interconnect_->connect(); }

  void allocate() {
    FaceBytes bytes{};
    bytes.fill(kFaceBytes);
    halos_ = std::make_unique<InterconnectHalos>(*interconnect_, bytes, peers_, *stream_);
    table_ = interconnect_->allocate((rank_count_ + 1) * sizeof(double));
    stream_->synchronize();
  }

  // A rank that finds an error takes no further part, so each exchange is a stage of its own.
  void check_halos() {
    const int slot = checked_slot_count_++;
    for (int face = 0; face < kFaces; ++face)
      copy_sync(halos_->get_send_buffer()[face], make_pattern(rank_, face, slot).data(), kFaceBytes);
    interconnect_->exchange(halos_->get_messages(slot), *stream_);
    for (int face = 0; face < kFaces; ++face) {
      const std::optional<int> peer = peers_[face];
      if (!peer) continue;
      std::vector<std::uint64_t> words(kWordCount);
      copy_sync(words.data(), halos_->get_receive_buffer(slot)[face], kFaceBytes);
      if (words != make_pattern(*peer, get_opposite_face(face), slot))
        throw std::runtime_error(fmt::format("rank {} received a wrong test pattern from rank {}", rank_, *peer));
    }
  }

  void check_gather() {
    std::vector<double> expected(rank_count_);
    for (int rank = 0; rank < rank_count_; ++rank) expected[rank] = rank + 1;
    copy_sync(get_table() + rank_count_, &expected[rank_], sizeof(double));
    gather();
    std::vector<double> table(rank_count_);
    copy_sync(table.data(), get_table(), rank_count_ * sizeof(double));
    if (table != expected) throw std::runtime_error(fmt::format("rank {} gathered wrong test values", rank_));
  }

  void measure_time() {
    constexpr int kRoundCount = 16;
    const std::int64_t start_ns = get_host_time_ns();
    for (int round = 0; round < kRoundCount; ++round) {
      interconnect_->exchange(halos_->get_messages(round % 2), *stream_);
      gather();
    }
    stream_->synchronize();
    seconds_ = get_seconds_since(start_ns) / kRoundCount;
  }

  double get_seconds() const { return seconds_; }

 private:
  static constexpr std::size_t kWordCount = 8192;
  static constexpr std::size_t kFaceBytes = kWordCount * sizeof(std::uint64_t);

  static std::vector<std::uint64_t> make_pattern(std::uint64_t rank, int face, int slot) {
    std::vector<std::uint64_t> words(kWordCount);
    std::ranges::iota(words, 1 + ((rank * kFaces + face) * 2 + slot) * kWordCount);
    return words;
  }

  double* get_table() const { return get_data_as<double>(table_); }
  void gather() { interconnect_->gather(get_table(), get_table() + rank_count_, 1, *stream_); }
  void copy_sync(void* destination, const void* source, std::size_t bytes) {
    stream_->copy(destination, source, bytes);
    stream_->synchronize();
  }

  std::shared_ptr<Interconnect> interconnect_;
  int rank_;
  int rank_count_;
  FacePeers peers_;
  std::unique_ptr<Stream> stream_;
  std::unique_ptr<InterconnectHalos> halos_;
  Buffer table_;  // one value of each rank, and then this rank's own
  int checked_slot_count_ = 0;
  double seconds_ = 0;
};

}  // namespace

double probe_interconnect(const std::shared_ptr<Interconnect>& interconnect, const Communicator& ranks, Device& device,
                          const FacePeers& peers, std::chrono::duration<double> timeout) {
  const auto probe = std::make_shared<InterconnectProbe>(interconnect, ranks, device, peers);
  const auto run_on_thread = [&](std::function<void()> work) {
    return run_with_timeout(
        [select_device = device.make_thread_initialiser(), work = std::move(work)] {
          select_device();
          work();
        },
        timeout);
  };
  const auto run_stage = [&](const char* action, void (InterconnectProbe::*stage)()) {
    ranks.run_and_propagate_errors([&] {
      if (run_on_thread([probe, stage] { std::invoke(stage, probe); })) return;
      throw std::runtime_error(
          fmt::format("{} did not {} within {:.3g} s", interconnect->describe_data_path(), action, timeout.count()));
    });
  };
  try {
    run_stage("connect the ranks", &InterconnectProbe::connect);
    run_stage("allocate memory", &InterconnectProbe::allocate);
    for (int slot = 0; slot < 2; ++slot) run_stage("deliver a test pattern", &InterconnectProbe::check_halos);
    run_stage("gather test values", &InterconnectProbe::check_gather);
    run_stage("finish a timing", &InterconnectProbe::measure_time);
  } catch (const CollectiveError&) {
    run_on_thread([interconnect] { interconnect->abort(); });
    throw;
  }
  return ranks.max(probe->get_seconds());
}

}  // namespace invert
