// A failure to create a window is reported on all ranks, instead of aborting or hanging the job.
#include "comms/transports/window.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <filesystem>

#include "comms/mpi_library.hpp"
#include "comms/mpi_session.hpp"

namespace invert {
namespace {

// Windows are page-aligned, so that the memory can be pinned without touching another rank's.
constexpr std::size_t kPageBytes = 4096;

MPI_Aint get_padded_bytes(std::size_t bytes) { return static_cast<MPI_Aint>(bytes + 2 * kPageBytes); }

std::string get_mpi_error_string(int status) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  return text.data();
}

// Open MPI hangs if one rank cannot create the backing file of a window, and a rank gets SIGBUS if it cannot fill it.
void check_window_directory(const Communicator& ranks, std::size_t bytes_per_rank) {
  const bool is_shared = ranks.size() > 1 && ranks.split_by_host().size() == ranks.size();
  ranks.run_and_propagate_errors([&] {
    const std::optional<std::string> directory = is_shared ? query_window_directory() : std::nullopt;
    if (!directory) return;
    if (access(directory->c_str(), W_OK) != 0)
      throw std::system_error(errno, std::generic_category(), "MPI cannot create a window in " + *directory);
    const auto required = static_cast<std::uintmax_t>(get_padded_bytes(bytes_per_rank + 2 * kPageBytes)) * ranks.size();
    if (const std::uintmax_t available = std::filesystem::space(*directory).available; available / 10 * 9 < required) {
      throw std::runtime_error(fmt::format("MPI cannot create a window of {} bytes in {}, which has {} bytes free",
                                           required, *directory, available));
    }
  });
}

// Open MPI 5 has no component pt2pt, and aborts if it is requested.
std::string describe_window_remedy() {
  const int version = query_open_mpi_version();
  if (version == 0) return "";
  return fmt::format("; Open MPI {} needs mpirun --mca osc sm,{}", version, version < 5 ? "pt2pt" : "rdma");
}

}  // namespace

Window::Window(const Communicator& ranks, std::size_t bytes_to_clear, const Factory& create) {
  if (bytes_to_clear > 0) check_window_directory(ranks, bytes_to_clear);
  const Communicator errors_return_comm = Communicator::duplicate(ranks.get_handle());
  MPI_Comm_set_errhandler(errors_return_comm.get_handle(), MPI_ERRORS_RETURN);
  MPI_Info hints = MPI_INFO_NULL;
  MPI_Info_create(&hints);
  MPI_Info_set(hints, "no_locks", "true");
  MPI_Info_set(hints, "alloc_shared_noncontig", "true");  // each rank's part in pages of its own, near its cores
  std::byte* base = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  const int status = create(errors_return_comm.get_handle(), hints, &base, &window);
  MPI_Info_free(&hints);
  ranks.run_and_propagate_errors([&] {
    if (status == MPI_SUCCESS) return;
    throw std::runtime_error(
        fmt::format("MPI cannot create a window ({}){}", get_mpi_error_string(status), describe_window_remedy()));
  });
  // The communicator outlives the window. Otherwise MPICH 4.0 hangs in MPI_Win_start once there are two windows.
  handle_ = std::shared_ptr<MPI_Win>(new MPI_Win(window), [errors_return_comm](MPI_Win* handle) {
    if (can_release_collectively()) MPI_Win_free(handle);
    delete handle;
  });

  const auto alignment_offset =
      static_cast<MPI_Aint>(bytes_to_clear > 0 ? -reinterpret_cast<std::uintptr_t>(base) % kPageBytes : 0);
  memory_ = base + alignment_offset;
  if (bytes_to_clear > 0) std::memset(memory_, 0, bytes_to_clear);
  displacements_ = ranks.gather(alignment_offset);  // also a barrier after the memset
}

Window Window::allocate(const Communicator& ranks, std::size_t bytes) {
  return {ranks, bytes, [&](MPI_Comm comm, MPI_Info hints, std::byte** base, MPI_Win* window) {
            return MPI_Win_allocate(get_padded_bytes(bytes), 1, hints, comm, static_cast<void*>(base), window);
          }};
}

Window Window::allocate_shared(const Communicator& ranks, std::size_t bytes) {
  return {ranks, bytes, [&](MPI_Comm comm, MPI_Info hints, std::byte** base, MPI_Win* window) {
            return MPI_Win_allocate_shared(get_padded_bytes(bytes), 1, hints, comm, static_cast<void*>(base), window);
          }};
}

Window Window::expose(const Communicator& ranks, std::byte* memory, std::size_t bytes) {
  return {ranks, 0, [&](MPI_Comm comm, MPI_Info hints, std::byte** base, MPI_Win* window) {
            *base = memory;
            return MPI_Win_create(memory, static_cast<MPI_Aint>(bytes), 1, hints, comm, window);
          }};
}

std::byte* Window::get_peer_memory(int rank) const {
  MPI_Aint size = 0;
  int unit = 0;
  std::byte* base = nullptr;
  MPI_Win_shared_query(get_handle(), rank, &size, &unit, static_cast<void*>(&base));
  return base + displacements_[rank];
}

Group::Group(const Communicator& ranks, std::vector<int> members)
    : handle_(new MPI_Group, [](MPI_Group* handle) {
        if (!is_mpi_finalized()) MPI_Group_free(handle);
        delete handle;
      }) {
  std::ranges::sort(members);
  members.erase(std::ranges::unique(members).begin(), members.end());
  MPI_Group parent_group = MPI_GROUP_NULL;
  MPI_Comm_group(ranks.get_handle(), &parent_group);
  MPI_Group_incl(parent_group, static_cast<int>(members.size()), members.data(), handle_.get());
  MPI_Group_free(&parent_group);
}

}  // namespace invert
