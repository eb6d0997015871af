// The p2p transport: persistent MPI requests and MPI_Allreduce.
#include "comms/mpi_session.hpp"
#include "comms/transports/backends.hpp"
#include "comms/transports/staged.hpp"

namespace invert {
namespace {

class P2pExchange final : public PersistentExchange {
 public:
  // The tag is the face of the sender, since both neighbours in a direction may be the same process.
  P2pExchange(const ProcessGrid& grid, const FaceLayout& layout, Buffer send_buffer, Buffer receive_buffer)
      : PersistentExchange(std::move(send_buffer), std::move(receive_buffer)),
        ranks_(Communicator::duplicate(grid.get_ranks().get_handle())),
        faces_(layout.get_faces()) {
    receives_.fill(MPI_REQUEST_NULL);
    sends_.fill(MPI_REQUEST_NULL);
    for (const int face : faces_) {
      MPI_Recv_init(receive_buffer_.get() + layout.get_offset(face), layout.get_bytes(face), MPI_BYTE,
                    grid.get_neighbour(face), get_opposite_face(face), ranks_.get_handle(), &receives_[face]);
      MPI_Send_init(send_buffer_.get() + layout.get_offset(face), layout.get_bytes(face), MPI_BYTE,
                    grid.get_neighbour(face), face, ranks_.get_handle(), &sends_[face]);
    }
  }
  ~P2pExchange() override {
    if (is_mpi_finalized()) return;
    for (const int face : faces_) {
      MPI_Request_free(&receives_[face]);
      MPI_Request_free(&sends_[face]);
    }
  }

  void start_receives() override {
    for (const int face : faces_) MPI_Start(&receives_[face]);
  }

  void start_send(int face) override { MPI_Start(&sends_[face]); }

  bool test_receive(int face) override {
    int done = 0;
    MPI_Test(&receives_[face], &done, MPI_STATUS_IGNORE);
    return done != 0;
  }

  void wait_sends() override { MPI_Waitall(kFaces, sends_.data(), MPI_STATUSES_IGNORE); }

 private:
  Communicator ranks_;
  std::vector<int> faces_;
  std::array<MPI_Request, kFaces> receives_{};
  std::array<MPI_Request, kFaces> sends_{};
};

}  // namespace

std::unique_ptr<Transport> make_p2p_transport(const TransportOptions& options, const ProcessGrid& grid,
                                              Device& device) {
  const auto make_exchange = [&grid](const FaceLayout& layout, const BufferFactory& allocate_buffer) {
    return std::make_unique<P2pExchange>(grid, layout, allocate_buffer(), allocate_buffer());
  };
  const auto sum = [&grid](std::span<double> values) { grid.get_ranks().sum(values); };
  return make_staged_transport(options, grid, device, {"MPI messages", make_exchange, [sum] { return sum; }});
}

}  // namespace invert
