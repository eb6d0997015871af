// NCCL as an Interconnect: one group of sends and receives for an exchange, and ncclAllGather.
#include <fmt/format.h>
#include <nccl.h>

#include <atomic>
#include <cstdlib>

#include "comms/gpu_sharing.hpp"
#include "comms/transports/interconnect.hpp"
#include "runtime/cuda_stream.hpp"
#include "runtime/error.hpp"
#include "runtime/shared_library.hpp"

namespace invert {
namespace {

struct NcclLibrary {
  SharedLibrary library{"libnccl.so.2", INVERT_NCCL_DIRECTORY};
  INVERT_IMPORT_FUNCTION(library, ncclGetUniqueId);
  INVERT_IMPORT_FUNCTION(library, ncclCommInitRank);
  INVERT_IMPORT_FUNCTION(library, ncclCommDestroy);
  INVERT_IMPORT_FUNCTION(library, ncclCommAbort);
  INVERT_IMPORT_FUNCTION(library, ncclGetErrorString);
  INVERT_IMPORT_FUNCTION(library, ncclGroupStart);
  INVERT_IMPORT_FUNCTION(library, ncclGroupEnd);
  INVERT_IMPORT_FUNCTION(library, ncclSend);
  INVERT_IMPORT_FUNCTION(library, ncclRecv);
  INVERT_IMPORT_FUNCTION(library, ncclAllGather);
};

const NcclLibrary& get_nccl() {
  static const NcclLibrary nccl;
  return nccl;
}

void check_nccl(ncclResult_t status, const char* action) {
  if (status != ncclSuccess)
    throw std::runtime_error(fmt::format("NCCL could not {}: {}", action, get_nccl().ncclGetErrorString(status)));
}

class NcclInterconnect final : public Interconnect {
 public:
  NcclInterconnect(const ncclUniqueId& id, const Communicator& ranks)
      : id_(id), rank_(ranks.get_rank()), rank_count_(ranks.size()) {}
  NcclInterconnect(const NcclInterconnect&) = delete;
  NcclInterconnect& operator=(const NcclInterconnect&) = delete;
  ~NcclInterconnect() override {
    if (std::uncaught_exceptions() > 0) abort();
    if (communicator_ != nullptr) nccl_.ncclCommDestroy(communicator_);
  }

  std::string describe_data_path() const override { return "NCCL"; }

  void connect() override {
    ncclComm_t communicator = nullptr;
    check_nccl(nccl_.ncclCommInitRank(&communicator, rank_count_, id_, rank_), "connect the ranks");
    communicator_ = communicator;
    if (is_aborted_) abort();
  }

  Buffer allocate(std::size_t bytes) override { return allocate_gpu_memory(bytes); }

  // NCCL matches the messages of two ranks by their order, so both neighbours in a direction may be the same rank.
  void exchange(std::span<const ShiftMessage> messages, Stream& stream) override {
    cudaStream_t handle = get_cuda_handle(stream);
    check_nccl(nccl_.ncclGroupStart(), "begin a group");
    for (const auto& [source, destination, signal, bytes, receiver, sender] : messages) {
      if (receiver) check_nccl(nccl_.ncclSend(source, bytes, ncclUint8, *receiver, communicator_, handle), "send");
      if (sender) check_nccl(nccl_.ncclRecv(destination, bytes, ncclUint8, *sender, communicator_, handle), "receive");
    }
    check_nccl(nccl_.ncclGroupEnd(), "exchange halos");
  }

  void gather(double* table, const double* values, int count, Stream& stream) override {
    check_nccl(nccl_.ncclAllGather(values, table, count, ncclDouble, communicator_, get_cuda_handle(stream)),
               "gather the terms of a sum");
  }

  void abort() override {
    is_aborted_ = true;
    if (ncclComm_t communicator = communicator_.exchange(nullptr)) nccl_.ncclCommAbort(communicator);
  }

 private:
  const NcclLibrary& nccl_ = get_nccl();
  ncclUniqueId id_;
  int rank_;
  int rank_count_;
  std::atomic<ncclComm_t> communicator_ = nullptr;
  std::atomic<bool> is_aborted_ = false;
};

}  // namespace

std::shared_ptr<Interconnect> make_nccl_interconnect(const ProcessGrid& grid, Device& device) {
  const Communicator& ranks = grid.get_ranks();
  if (!device.is_gpu()) throw CollectiveError("NCCL needs the cuda target");
  // NCCL refuses two ranks on one GPU unless it takes them for different hosts, which it connects through sockets.
  if (GpuSharing(grid.get_host_ranks(), device).ranks_per_device > 1)
    setenv("NCCL_HOSTID", fmt::format("invert-rank-{}", ranks.get_rank()).c_str(), 0);
  if (grid.get_host_ranks().size() == ranks.size()) setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  ranks.run_and_propagate_errors([] { get_nccl(); });
  ncclUniqueId id{};
  ranks.run_on_root([&] { check_nccl(get_nccl().ncclGetUniqueId(&id), "open its bootstrap socket"); });
  return std::make_shared<NcclInterconnect>(ranks.gather(id).front(), ranks);
}

}  // namespace invert
