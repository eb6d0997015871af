// RAII wrappers of MPI windows and groups, which may be destroyed after MPI_Finalize. Construction and destruction of a
// Window are collective; construction throws a CollectiveError.
#pragma once

#include <functional>
#include <vector>

#include "comms/communicator.hpp"

namespace invert {

class Window {
 public:
  // Memory that MPI allocates, page-aligned and zeroed. Offsets into it begin at get_displacement().
  static Window allocate(const Communicator& ranks, std::size_t bytes);
  // Likewise, and mapped into every rank; they must share a host.
  static Window allocate_shared(const Communicator& ranks, std::size_t bytes);
  // Exposes `memory`, which the caller owns.
  static Window expose(const Communicator& ranks, std::byte* memory, std::size_t bytes);

  MPI_Win get_handle() const { return *handle_; }
  std::byte* get_memory() const { return memory_; }
  MPI_Aint get_displacement(int rank) const { return displacements_[rank]; }
  // For a shared window.
  std::byte* get_peer_memory(int rank) const;

 private:
  using Factory = std::function<int(MPI_Comm, MPI_Info, std::byte** base, MPI_Win*)>;
  Window(const Communicator& ranks, std::size_t bytes_to_clear, const Factory& create);

  std::shared_ptr<MPI_Win> handle_;
  std::byte* memory_ = nullptr;
  std::vector<MPI_Aint> displacements_;
};

class Group {
 public:
  // `members` may contain duplicates.
  Group(const Communicator& ranks, std::vector<int> members);
  MPI_Group get_handle() const { return *handle_; }

 private:
  std::shared_ptr<MPI_Group> handle_;
};

}  // namespace invert
