// The rma transport: MPI_Put into MPI-3 windows, in epochs of MPI_Win_post, start, complete and wait among neighbours.
#include <algorithm>

#include "comms/transports/backends.hpp"
#include "comms/transports/staged.hpp"
#include "comms/transports/window.hpp"

namespace invert {
namespace {

// Opens an epoch in which the members of `peers` write to each other.
void open_epoch(const Window& window, const Group& peers) {
  MPI_Win_post(peers.get_handle(), 0, window.get_handle());
  MPI_Win_start(peers.get_handle(), 0, window.get_handle());
}

void put_bytes(const Window& window, const void* data, int bytes, int rank, std::size_t offset) {
  MPI_Put(data, bytes, MPI_BYTE, rank, window.get_displacement(rank) + static_cast<MPI_Aint>(offset), bytes, MPI_BYTE,
          window.get_handle());
}

std::vector<int> list_neighbours(const ProcessGrid& grid, const FaceLayout& layout) {
  std::vector<int> ranks;
  for (const int face : layout.get_faces()) ranks.push_back(grid.get_neighbour(face));
  return ranks;
}

class RmaExchange final : public PersistentExchange {
 public:
  // If `receive_buffer` is null, MPI allocates one: within a host, a put is then a plain copy.
  RmaExchange(const ProcessGrid& grid, Device& device, const FaceLayout& layout, Buffer send_buffer,
              Buffer receive_buffer)
      : PersistentExchange(std::move(send_buffer), std::move(receive_buffer)),
        grid_(grid),
        layout_(layout),
        window_(receive_buffer_ ? Window::expose(grid.get_ranks(), receive_buffer_.get(), layout.get_total_bytes())
                                : Window::allocate(grid.get_ranks(), layout.get_total_bytes())),
        pinned_(receive_buffer_ ? Buffer() : device.pin(window_.get_memory(), layout.get_total_bytes())),
        neighbours_(grid.get_ranks(), list_neighbours(grid, layout)) {}

  std::byte* get_receive_buffer() const override { return window_.get_memory(); }

  void start_receives() override {
    open_epoch(window_, neighbours_);
    stage_ = kSending;
  }

  void start_send(int face) override {
    put_bytes(window_, get_send_buffer() + layout_.get_offset(face), layout_.get_bytes(face), grid_.get_neighbour(face),
              layout_.get_offset(get_opposite_face(face)));
    if (face == layout_.get_faces().back()) stage_ = kSent;
  }

  // An epoch ends for all faces at once.
  bool test_receive(int /*face*/) override {
    if (stage_ == kSent) {
      MPI_Win_complete(window_.get_handle());
      MPI_Win_wait(window_.get_handle());
      stage_ = kComplete;
    }
    return stage_ == kComplete;
  }

 private:
  const ProcessGrid& grid_;
  FaceLayout layout_;
  Window window_;
  Buffer pinned_;
  Group neighbours_;
  enum { kSending, kSent, kComplete } stage_ = kComplete;
};

// A butterfly over the factors of the rank count. In each stage the ranks of a group put their values to each other and
// sum them in the same order, so the results are bitwise identical.
class RmaAllreduce {
 public:
  explicit RmaAllreduce(const Communicator& ranks)
      : stages_(plan_stages(ranks)), window_(Window::allocate(ranks, get_max_group_size() * kRowBytes)) {}

  void operator()(std::span<double> values) const {
    const auto* rows = reinterpret_cast<const double*>(window_.get_memory());
    for (const Stage& stage : stages_) {
      open_epoch(window_, stage.group);
      for (const int member : stage.group_ranks) {
        put_bytes(window_, values.data(), static_cast<int>(values.size_bytes()), member, stage.group_rank * kRowBytes);
      }
      MPI_Win_complete(window_.get_handle());
      MPI_Win_wait(window_.get_handle());
      std::ranges::fill(values, 0);
      for (std::size_t row = 0; row < stage.group_ranks.size(); ++row) {
        for (std::size_t i = 0; i < values.size(); ++i) values[i] += rows[row * kMaxAllreduceCount + i];
      }
    }
  }

 private:
  static constexpr std::size_t kRowBytes = kMaxAllreduceCount * sizeof(double);

  struct Stage {
    std::vector<int> group_ranks;
    int group_rank;  // the index of this rank in `group_ranks`
    Group group;
  };

  // The largest factor of `rank_count` up to 8, or else the smallest one above 8.
  static int select_group_size(int rank_count) {
    for (int size = 8; size > 1; --size) {
      if (rank_count % size == 0) return size;
    }
    int size = 9;
    while (rank_count % size != 0) ++size;
    return size;
  }

  static std::vector<Stage> plan_stages(const Communicator& ranks) {
    std::vector<Stage> stages;
    for (int stride = 1; stride < ranks.size();) {
      const int size = select_group_size(ranks.size() / stride);
      const int group_rank = ranks.get_rank() / stride % size;
      std::vector<int> group_ranks(size);
      for (int i = 0; i < size; ++i) group_ranks[i] = ranks.get_rank() + (i - group_rank) * stride;
      stages.push_back({group_ranks, group_rank, Group(ranks, group_ranks)});
      stride *= size;
    }
    return stages;
  }

  std::size_t get_max_group_size() const {
    std::size_t max_size = 1;
    for (const Stage& stage : stages_) max_size = std::max(max_size, stage.group_ranks.size());
    return max_size;
  }

  std::vector<Stage> stages_;
  Window window_;
};

}  // namespace

std::unique_ptr<Transport> make_rma_transport(const TransportOptions& options, const ProcessGrid& grid,
                                              Device& device) {
  const auto make_exchange = [options, &grid, &device](const FaceLayout& layout, const BufferFactory& allocate_buffer) {
    // All ranks must create their window with the same MPI function.
    const bool mpi_allocates = grid.get_ranks().all(!options.gpu_buffers);
    return std::make_unique<RmaExchange>(grid, device, layout, allocate_buffer(),
                                         mpi_allocates ? Buffer() : allocate_buffer());
  };
  const auto make_reducer = [&grid] { return RmaAllreduce(grid.get_ranks()); };
  return make_staged_transport(options, grid, device, {"MPI puts", make_exchange, make_reducer});
}

}  // namespace invert
