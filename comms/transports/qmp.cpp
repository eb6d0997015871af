// The qmp transport: declared messages and sums of USQCD's QMP library, running on the MPI that is already started.
#include <fmt/format.h>
#include <qmp.h>

#include <memory>

#include "comms/mpi_session.hpp"
#include "comms/transports/backends.hpp"
#include "comms/transports/staged.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

void check_qmp(QMP_status_t status, const char* action) {
  if (status != QMP_SUCCESS)
    throw std::runtime_error(fmt::format("QMP could not {}: {}", action, QMP_error_string(status)));
}

void initialize_qmp(const Communicator& ranks) {
  if (!is_congruent_to_world(ranks.get_handle()))
    throw CollectiveError("the qmp transport needs a `communicator` with all ranks of the job in their original order");
  if (QMP_is_initialized() == QMP_FALSE) {
    // QMP parses the arguments for its own options.
    static std::array<char*, 2> arguments{const_cast<char*>("invert"), nullptr};
    int argc = 1;
    char** argv = arguments.data();
    QMP_thread_level_t provided{};
    check_qmp(QMP_init_msg_passing(&argc, &argv, QMP_THREAD_SERIALIZED, &provided), "initialize");
    MpiSession::set_finalizer(QMP_finalize_msg_passing);
  }
  ranks.run_and_propagate_errors([&] {
    if (QMP_get_number_of_nodes() == ranks.size() && QMP_get_node_number() == ranks.get_rank()) return;
    throw std::runtime_error(
        fmt::format("QMP reports {} of the job's {} ranks; build it with -DQMP_MPI=ON against this MPI",
                    QMP_get_number_of_nodes(), ranks.size()));
  });
}

class QmpMessage {
 public:
  using Declare = QMP_msghandle_t (*)(QMP_msgmem_t, int node, int priority);

  QmpMessage(Declare declare, const std::byte* data, int bytes, int node)
      : memory_(QMP_declare_msgmem(data, bytes), QMP_free_msgmem),
        handle_(declare(memory_.get(), node, 0), [](QMP_msghandle_t handle) {
          if (!is_mpi_finalized()) QMP_free_msghandle(handle);
        }) {
    if (!handle_) throw std::runtime_error("QMP could not declare a message");
  }

  QMP_msghandle_t get_handle() const { return handle_.get(); }

 private:
  std::unique_ptr<std::remove_pointer_t<QMP_msgmem_t>, void (*)(QMP_msgmem_t)> memory_;
  std::unique_ptr<std::remove_pointer_t<QMP_msghandle_t>, void (*)(QMP_msghandle_t)> handle_;
};

// Messages between two nodes match in the order they are started, so the receives follow the order of the faces that
// their senders use. They are started one by one: a group goes to MPI_Startall, which guarantees no order.
class QmpExchange final : public PersistentExchange {
 public:
  QmpExchange(const ProcessGrid& grid, const FaceLayout& layout, Buffer send_buffer, Buffer receive_buffer)
      : PersistentExchange(std::move(send_buffer), std::move(receive_buffer)), faces_(layout.get_faces()) {
    for (const int face : faces_) {
      receives_[face] =
          std::make_unique<QmpMessage>(QMP_declare_receive_from, receive_buffer_.get() + layout.get_offset(face),
                                       layout.get_bytes(face), grid.get_neighbour(face));
      sends_[face] = std::make_unique<QmpMessage>(QMP_declare_send_to, send_buffer_.get() + layout.get_offset(face),
                                                  layout.get_bytes(face), grid.get_neighbour(face));
    }
  }

  void start_receives() override {
    for (const int sender_face : faces_)
      check_qmp(QMP_start(receives_[get_opposite_face(sender_face)]->get_handle()), "start a receive");
  }

  void start_send(int face) override { check_qmp(QMP_start(sends_[face]->get_handle()), "start a send"); }
  bool test_receive(int face) override { return QMP_is_complete(receives_[face]->get_handle()) == QMP_TRUE; }

  void wait_sends() override {
    for (const int face : faces_) check_qmp(QMP_wait(sends_[face]->get_handle()), "complete a send");
  }

 private:
  std::vector<int> faces_;
  std::array<std::unique_ptr<QmpMessage>, kFaces> receives_;
  std::array<std::unique_ptr<QmpMessage>, kFaces> sends_;
};

void sum_with_qmp(std::span<double> values) {
  check_qmp(QMP_sum_double_array(values.data(), static_cast<int>(values.size())), "sum");
}

}  // namespace

std::unique_ptr<Transport> make_qmp_transport(const TransportOptions& options, const ProcessGrid& grid,
                                              Device& device) {
  initialize_qmp(grid.get_ranks());
  const auto make_exchange = [&grid](const FaceLayout& layout, const BufferFactory& allocate_buffer) {
    return std::make_unique<QmpExchange>(grid, layout, allocate_buffer(), allocate_buffer());
  };
  return make_staged_transport(options, grid, device, {"QMP messages", make_exchange, [] { return sum_with_qmp; }});
}

}  // namespace invert
