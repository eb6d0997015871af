#include "comms/transports/sum_order.hpp"

#include <map>

namespace invert {
namespace {

SumOrder group_ranks(const std::vector<int>& group_of_rank) {
  std::map<int, std::vector<int>> groups;
  for (int rank = 0; rank < std::ssize(group_of_rank); ++rank) groups[group_of_rank[rank]].push_back(rank);
  SumOrder order;
  for (const auto& [group, ranks] : groups) {
    for (const int rank : ranks) order.push_back({rank, rank == ranks.back()});
  }
  return order;
}

}  // namespace

SumOrder make_rank_order(const Communicator& ranks) { return group_ranks(std::vector<int>(ranks.size())); }

SumOrder make_host_order(const ProcessGrid& grid) {
  const Communicator& ranks = grid.get_ranks();
  return group_ranks(ranks.gather(grid.get_host_ranks().gather(ranks.get_rank()).front()));
}

Reducer make_ordered_reducer(Communicator ranks, SumOrder order) {
  return [ranks = std::move(ranks), order = std::move(order)](std::span<double> values) {
    const auto count = static_cast<int>(values.size());
    std::vector<double> table(values.size() * ranks.size());
    MPI_Allgather(values.data(), count, MPI_DOUBLE, table.data(), count, MPI_DOUBLE, ranks.get_handle());
    const OrderedSum sum{table.data(), order.data(), ranks.size(), count, values.data()};
    for (int column = 0; column < count; ++column) sum(column);
  };
}

}  // namespace invert
