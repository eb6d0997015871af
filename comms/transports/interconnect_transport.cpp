#include "comms/transports/interconnect_transport.hpp"

namespace invert {
namespace {

// Forks work from the device's stream to the side stream, and joins it again.
class SideStreamTask {
 public:
  SideStreamTask(Device& device, Stream& side_stream) : device_(device), side_stream_(side_stream) {}

  template <class Enqueue>
  void start(Enqueue enqueue) {
    ready_->record(device_.get_stream());
    side_stream_.wait_for(*ready_);
    enqueue(side_stream_);
    done_->record(side_stream_);
  }
  void wait() { device_.get_stream().wait_for(*done_); }

 private:
  Device& device_;
  Stream& side_stream_;
  std::unique_ptr<Event> ready_ = device_.make_event();
  std::unique_ptr<Event> done_ = device_.make_event();
};

class InterconnectChannel final : public HaloChannel {
 public:
  InterconnectChannel(Interconnect& interconnect, InterconnectHalos halos, SideStreamTask task)
      : interconnect_(interconnect), halos_(std::move(halos)), task_(std::move(task)) {}

  FaceBuffers get_send_buffer() const override { return halos_.get_send_buffer(); }
  FaceBuffers get_receive_buffer() const override { return halos_.get_receive_buffer(slot_); }
  void start() override {
    slot_ ^= 1;
    task_.start([&](Stream& stream) { interconnect_.exchange(halos_.get_messages(slot_), stream); });
  }
  void wait() override { task_.wait(); }
  bool is_capturable() const override { return true; }

 private:
  Interconnect& interconnect_;
  InterconnectHalos halos_;
  SideStreamTask task_;
  int slot_ = 0;
};

// Every rank gathers all terms and adds them itself, since the library's own reduction has no defined order.
class InterconnectAllreduce final : public Allreduce {
 public:
  InterconnectAllreduce(Interconnect& interconnect, Device& device, const SumOrder& order, SideStreamTask task)
      : interconnect_(interconnect),
        rank_count_(static_cast<int>(order.size())),
        memory_(interconnect.allocate((1 + order.size()) * kMaxAllreduceCount * sizeof(double))),
        terms_(device.upload<SumTerm>(order)),
        task_(std::move(task)) {}

  double* get_values() const override { return get_data_as<double>(memory_); }
  void start(int count) override {
    task_.start([&](Stream& stream) {
      double* const table = get_values() + kMaxAllreduceCount;
      interconnect_.gather(table, get_values(), count, stream);
      stream.add_rows({table, get_data_as<SumTerm>(terms_), rank_count_, count, get_values()});
    });
  }
  std::int64_t wait() override {
    task_.wait();
    return 0;
  }
  bool is_capturable() const override { return true; }

 private:
  Interconnect& interconnect_;
  int rank_count_;
  Buffer memory_;  // the values, and then their table
  Buffer terms_;
  SideStreamTask task_;
};

class InterconnectTransport final : public Transport {
 public:
  InterconnectTransport(std::shared_ptr<Interconnect> interconnect, Communicator ranks, Device& device,
                        InterconnectRoutes routes)
      : interconnect_(std::move(interconnect)), ranks_(std::move(ranks)), device_(device), routes_(std::move(routes)) {
    for (int face = 0; face < kFaces; ++face)
      is_face_used_[face] = !ranks_.all(!routes_.peers[face] && !routes_.peers[get_opposite_face(face)]);
  }

  std::unique_ptr<HaloChannel> make_channel(const FaceBytes& bytes) override {
    FaceBytes used_bytes{};
    for (int face = 0; face < kFaces; ++face) used_bytes[face] = is_face_used_[face] ? bytes[face] : 0;
    std::unique_ptr<HaloChannel> channel;
    ranks_.run_and_propagate_errors([&] {
      channel = std::make_unique<InterconnectChannel>(
          *interconnect_, InterconnectHalos(*interconnect_, used_bytes, routes_.peers, *stream_), make_task());
      stream_->synchronize();
    });
    return channel;
  }

  std::unique_ptr<Allreduce> make_allreduce() override {
    return std::make_unique<InterconnectAllreduce>(*interconnect_, device_, routes_.sum_order, make_task());
  }

  std::string describe_data_path(int /*face*/) const override { return interconnect_->describe_data_path(); }
  // The faces of an exchange complete together.
  FaceWaits collect_face_waits() override { return {}; }

 private:
  SideStreamTask make_task() const { return {device_, *stream_}; }

  std::shared_ptr<Interconnect> interconnect_;
  Communicator ranks_;
  Device& device_;
  InterconnectRoutes routes_;
  std::array<bool, kFaces> is_face_used_{};  // on any rank
  std::unique_ptr<Stream> stream_ = device_.make_side_stream();
};

}  // namespace

std::unique_ptr<Transport> make_interconnect_transport(std::shared_ptr<Interconnect> interconnect,
                                                       const Communicator& ranks, Device& device,
                                                       InterconnectRoutes routes) {
  return std::make_unique<InterconnectTransport>(std::move(interconnect), ranks, device, std::move(routes));
}

std::unique_ptr<Transport> make_interconnect_transport(InterconnectFactory* make_interconnect, const ProcessGrid& grid,
                                                       Device& device) {
  const Communicator& ranks = grid.get_ranks();
  InterconnectRoutes routes{.sum_order = make_rank_order(ranks)};
  for (int face = 0; face < kFaces; ++face) routes.peers[face] = grid.get_neighbour(face);
  std::shared_ptr<Interconnect> interconnect = make_interconnect(grid, device);
  probe_interconnect(interconnect, ranks, device, routes.peers, 4 * get_probe_timeout(ranks));
  return make_interconnect_transport(std::move(interconnect), ranks, device, std::move(routes));
}

}  // namespace invert
