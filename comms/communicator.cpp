// Errors of these MPI calls go to the error handler of the duplicated communicator.
#include "comms/communicator.hpp"

#include <numeric>

#include "comms/mpi_session.hpp"
#include "runtime/error.hpp"

namespace invert {

Communicator::Communicator(MPI_Comm owned_handle)
    : handle_(new MPI_Comm(owned_handle), [](MPI_Comm* handle) {
        if (can_release_collectively()) MPI_Comm_free(handle);
        delete handle;
      }) {
  MPI_Comm_rank(owned_handle, &rank_);
  MPI_Comm_size(owned_handle, &size_);
}

Communicator Communicator::duplicate(MPI_Comm ranks) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(ranks, &copy);
  return Communicator(copy);
}

std::vector<int> Communicator::list_ranks() const {
  std::vector<int> ranks(size_);
  std::ranges::iota(ranks, 0);
  return ranks;
}

Communicator Communicator::split_by_host() const {
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(get_handle(), MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host);
  return Communicator(host);
}

Communicator Communicator::split(int colour) const {
  MPI_Comm subgroup = MPI_COMM_NULL;
  MPI_Comm_split(get_handle(), colour, rank_, &subgroup);
  return Communicator(subgroup);
}

void Communicator::barrier() const { MPI_Barrier(get_handle()); }

void Communicator::sum(std::span<double> values) const {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_SUM, get_handle());
}

double Communicator::min(double value) const {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MIN, get_handle());
  return value;
}

std::string Communicator::broadcast(std::string text, int root) const {
  auto length = static_cast<int>(text.size());
  MPI_Bcast(&length, 1, MPI_INT, root, get_handle());
  text.resize(length);
  MPI_Bcast(text.data(), length, MPI_CHAR, root, get_handle());
  return text;
}

std::vector<std::string> Communicator::gather(const std::string& text) const {
  const std::vector<int> lengths = gather(static_cast<int>(text.size()));
  std::vector<int> offsets(size_);
  std::exclusive_scan(lengths.begin(), lengths.end(), offsets.begin(), 0);
  std::string joined(offsets.back() + lengths.back(), '\0');
  MPI_Allgatherv(text.data(), lengths[rank_], MPI_CHAR, joined.data(), lengths.data(), offsets.data(), MPI_CHAR,
                 get_handle());
  std::vector<std::string> texts(size_);
  for (int rank = 0; rank < size_; ++rank) texts[rank] = joined.substr(offsets[rank], lengths[rank]);
  return texts;
}

std::vector<std::byte> Communicator::gather_blocks(std::span<const std::byte> blocks, std::size_t block_bytes) const {
  std::vector<std::byte> all(blocks.size() * size_);
  const auto count = static_cast<int>(blocks.size() / block_bytes);
  MPI_Datatype block = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(static_cast<int>(block_bytes), MPI_BYTE, &block);
  MPI_Type_commit(&block);
  MPI_Allgather(blocks.data(), count, block, all.data(), count, block, get_handle());
  MPI_Type_free(&block);
  return all;
}

void Communicator::run_and_propagate_errors(const std::function<void()>& local_work) const {
  std::string message;
  int failed_rank = size_;
  try {
    local_work();
  } catch (const std::exception& error) {
    message = error.what();
    failed_rank = rank_;
  }
  failed_rank = static_cast<int>(min(failed_rank));
  if (failed_rank < size_) throw CollectiveError(broadcast(message, failed_rank));
}

void Communicator::run_on_root(const std::function<void()>& work) const {
  run_and_propagate_errors([&] {
    if (is_root()) work();
  });
}

}  // namespace invert
