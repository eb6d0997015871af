// NVSHMEM as an Interconnect: puts with a signal into the symmetric heap, and waits for the signals on the stream.
//
// Only the host library is used, so no kernel needs relocatable device code. A process can initialise it for one group
// of ranks, and it then stays initialised.
#include <fmt/format.h>
#include <nvshmem_host.h>

#include <atomic>
#include <cstdlib>

#include "comms/gpu_sharing.hpp"
#include "comms/transports/interconnect.hpp"
#include "runtime/cuda_stream.hpp"
#include "runtime/error.hpp"
#include "runtime/shared_library.hpp"

namespace invert {
namespace {

struct NvshmemLibrary {
  SharedLibrary library{"libnvshmem_host.so.3", INVERT_NVSHMEM_DIRECTORY};
  INVERT_IMPORT_FUNCTION(library, nvshmemx_get_uniqueid);
  INVERT_IMPORT_FUNCTION(library, nvshmemx_set_attr_uniqueid_args);
  INVERT_IMPORT_FUNCTION(library, nvshmemx_hostlib_init_attr);
  INVERT_IMPORT_FUNCTION(library, nvshmemx_init_status);
  INVERT_IMPORT_FUNCTION(library, nvshmem_my_pe);
  INVERT_IMPORT_FUNCTION(library, nvshmem_n_pes);
  INVERT_IMPORT_FUNCTION(library, nvshmem_align);
  INVERT_IMPORT_FUNCTION(library, nvshmem_free);
  INVERT_IMPORT_FUNCTION(library, nvshmem_ptr);
  INVERT_IMPORT_FUNCTION(library, nvshmemx_putmem_signal_on_stream);
  INVERT_IMPORT_FUNCTION(library, nvshmemx_signal_wait_until_on_stream);
  INVERT_IMPORT_FUNCTION(library, nvshmemx_sync_all_on_stream);
  INVERT_IMPORT_FUNCTION(library, nvshmemx_double_fcollect_on_stream);
  std::atomic<bool> is_aborted = false;
};

NvshmemLibrary& get_nvshmem() {
  static NvshmemLibrary nvshmem;
  return nvshmem;
}

void check_nvshmem(int status, const char* action) {
  if (status != 0) throw std::runtime_error(fmt::format("NVSHMEM could not {}: status {}", action, status));
}

bool is_nvshmem_initialised() { return get_nvshmem().nvshmemx_init_status() >= NVSHMEM_STATUS_IS_INITIALIZED; }

class NvshmemInterconnect final : public Interconnect {
 public:
  NvshmemInterconnect(const nvshmemx_uniqueid_t& id, const Communicator& ranks)
      : id_(id), rank_(ranks.get_rank()), rank_count_(ranks.size()) {}

  std::string describe_data_path() const override { return "NVSHMEM puts"; }

  void connect() override {
    if (!is_nvshmem_initialised()) {
      nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
      check_nvshmem(nvshmem_.nvshmemx_set_attr_uniqueid_args(rank_, rank_count_, &id_, &attributes), "accept its ID");
      check_nvshmem(nvshmem_.nvshmemx_hostlib_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes), "connect the ranks");
    }
    if (nvshmem_.nvshmemx_init_status() == NVSHMEM_STATUS_LIMITED_MPG) {
      throw std::runtime_error(
          "NVSHMEM needs the CUDA_MPS_ACTIVE_THREAD_PERCENTAGE of the ranks on one GPU to add up to at most 100");
    }
  }

  // nvshmem_free waits for all ranks, which an exception on this one may never reach.
  Buffer allocate(std::size_t bytes) override {
    constexpr std::size_t kAlignment = 256;
    void* const data = nvshmem_.nvshmem_align(kAlignment, bytes);
    if (data == nullptr) throw std::runtime_error(fmt::format("NVSHMEM could not allocate {} bytes", bytes));
    return {static_cast<std::byte*>(data), [](void* pointer) {
              if (get_nvshmem().is_aborted || std::uncaught_exceptions() > 0) return;
              cudaDeviceSynchronize();
              get_nvshmem().nvshmem_free(pointer);
            }};
  }

  // A graph replays the value of a signal, so the receiver resets it to zero.
  void exchange(std::span<const ShiftMessage> messages, Stream& stream) override {
    cudaStream_t handle = get_cuda_handle(stream);
    for (const auto& [source, destination, signal, bytes, receiver, sender] : messages) {
      if (!receiver) continue;
      // For a mapped peer NVSHMEM sets a signal by a copy from its stack, which a graph cannot replay. For another one,
      // an addition needs atomics that not every network has.
      const int operation =
          nvshmem_.nvshmem_ptr(signal, *receiver) != nullptr ? NVSHMEM_SIGNAL_ADD : NVSHMEM_SIGNAL_SET;
      nvshmem_.nvshmemx_putmem_signal_on_stream(destination, source, bytes, signal, 1, operation, *receiver, handle);
    }
    for (std::size_t index = 0; index < messages.size(); ++index) {
      awaited_signals_[index] = messages[index].signal;
      if (!messages[index].sender) continue;
      nvshmem_.nvshmemx_signal_wait_until_on_stream(messages[index].signal, NVSHMEM_CMP_GE, 1, handle);
      stream.clear(messages[index].signal, sizeof(std::uint64_t));
    }
  }

  void gather(double* table, const double* values, int count, Stream& stream) override {
    cudaStream_t handle = get_cuda_handle(stream);
    nvshmem_.nvshmemx_sync_all_on_stream(handle);  // until all ranks have read their previous table
    check_nvshmem(nvshmem_.nvshmemx_double_fcollect_on_stream(NVSHMEM_TEAM_WORLD, table, values, count, handle),
                  "gather the terms of a sum");
  }

  void abort() override {
    nvshmem_.is_aborted = true;
    for (std::uint64_t* const signal : awaited_signals_) {
      if (signal != nullptr) cudaMemsetAsync(signal, 1, 1, cudaStreamPerThread);
    }
  }

 private:
  NvshmemLibrary& nvshmem_ = get_nvshmem();
  nvshmemx_uniqueid_t id_;
  int rank_;
  int rank_count_;
  std::array<std::atomic<std::uint64_t*>, kFaces> awaited_signals_{};  // of the last exchange
};

}  // namespace

std::shared_ptr<Interconnect> make_nvshmem_interconnect(const ProcessGrid& grid, Device& device) {
  const Communicator& ranks = grid.get_ranks();
  if (!device.is_gpu()) throw CollectiveError("NVSHMEM needs the cuda target");
  if (!ranks.all(GpuSharing(grid.get_host_ranks(), device).can_spin_wait))
    throw CollectiveError("NVSHMEM needs MPS for ranks that share a GPU; start it with nvidia-cuda-mps-control -d");
  setenv("NVSHMEM_DISABLE_NCCL", "1", 0);
  if (grid.get_host_ranks().size() == ranks.size()) setenv("NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME", "lo", 0);
  ranks.run_and_propagate_errors([&] {
    const NvshmemLibrary& nvshmem = get_nvshmem();
    if (nvshmem.is_aborted) throw std::runtime_error("NVSHMEM has failed in this process before");
    if (is_nvshmem_initialised() &&
        (nvshmem.nvshmem_n_pes() != ranks.size() || nvshmem.nvshmem_my_pe() != ranks.get_rank()))
      throw std::runtime_error("NVSHMEM is initialised for another `communicator` in this process");
  });
  nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
  ranks.run_on_root([&] {
    if (!is_nvshmem_initialised()) check_nvshmem(get_nvshmem().nvshmemx_get_uniqueid(&id), "open its bootstrap socket");
  });
  return std::make_shared<NvshmemInterconnect>(ranks.gather(id).front(), ranks);
}

}  // namespace invert
