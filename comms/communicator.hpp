// An MPI communicator and its blocking collectives, which every rank must call. It may be destroyed after MPI_Finalize.
#pragma once

#include <mpi.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace invert {

class Communicator {
 public:
  // Duplicates `ranks`, so that its messages cannot match those of the caller.
  static Communicator duplicate(MPI_Comm ranks);
  static Communicator world() { return duplicate(MPI_COMM_WORLD); }

  MPI_Comm get_handle() const { return *handle_; }
  int get_rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }
  std::vector<int> list_ranks() const;

  // The ranks that can share memory with this one.
  Communicator split_by_host() const;
  // The ranks that pass the same `colour`.
  Communicator split(int colour) const;

  void barrier() const;
  void sum(std::span<double> values) const;
  double min(double value) const;
  double max(double value) const { return -min(-value); }
  bool all(bool condition) const { return min(condition ? 1 : 0) != 0; }
  std::string broadcast(std::string text, int root = 0) const;
  std::vector<std::string> gather(const std::string& text) const;

  // Concatenates the `blocks` of all ranks, each of which has the same number of `block_bytes` bytes.
  std::vector<std::byte> gather_blocks(std::span<const std::byte> blocks, std::size_t block_bytes) const;

  // Returns the `value` of every rank, on every rank.
  template <class T>
  std::vector<T> gather(const T& value) const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> values(size_);
    MPI_Allgather(&value, sizeof(T), MPI_BYTE, values.data(), sizeof(T), MPI_BYTE, get_handle());
    return values;
  }

  // Runs `local_work`, which must not communicate. If it throws on any rank, all throw the lowest such rank's message
  // as a CollectiveError.
  void run_and_propagate_errors(const std::function<void()>& local_work) const;
  // Runs `work`, which must not communicate, on rank 0. If it throws, all ranks throw its message as a CollectiveError.
  void run_on_root(const std::function<void()>& work) const;

 private:
  explicit Communicator(MPI_Comm owned_handle);

  std::shared_ptr<MPI_Comm> handle_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace invert
