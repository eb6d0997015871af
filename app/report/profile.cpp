#include "app/report/profile.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace invert {

std::vector<TimeComponent> split_time(const PropagatorReport& report) {
  const auto make_component = [&](const char* name, auto get_seconds) {
    std::vector<double> all(report.timings.size());
    std::ranges::transform(report.timings, all.begin(), get_seconds);
    std::ranges::sort(all);
    const double median = (all[(all.size() - 1) / 2] + all[all.size() / 2]) / 2;
    return TimeComponent{name, std::invoke(get_seconds, report.get_slowest_rank()), {all.front(), median, all.back()}};
  };
  return {make_component("total", &RankTimings::total_seconds),
          make_component("calc", &RankTimings::get_compute_seconds),
          make_component("comm", &RankTimings::get_halo_seconds),
          make_component("allreduce", &RankTimings::get_allreduce_seconds)};
}

double compute_halo_bandwidth(const PropagatorReport& report) {
  return 2e-9 * static_cast<double>(report.get_slowest_rank().statistics.get_halo_bytes()) /
         report.get_slowest_rank().total_seconds;
}

std::vector<PairTraffic> list_pair_traffic(const PropagatorReport& report,
                                           const std::vector<api::RankPlacement>& placement) {
  std::vector<PairTraffic> pairs;
  for (int rank = 0; rank < std::ssize(report.timings); ++rank) {
    std::map<int, MessageCounters> by_peer;
    for (int face = 0; face < kFaces; ++face) {
      const MessageCounters& counters = report.timings[rank].statistics.halos[face];
      if (counters.count == 0) continue;
      MessageCounters& sum = by_peer[placement[rank].neighbours[face]];
      sum.add({counters.count, counters.bytes,
               std::max<std::int64_t>(0, counters.wait_ns - sum.wait_ns)});  // the longest face's wait
    }
    for (const auto& [peer, counters] : by_peer) pairs.push_back({rank, peer, counters});
  }
  return pairs;
}

std::vector<CollectiveTraffic> list_collective_traffic(const PropagatorReport& report) {
  const auto find_max_wait = [&](MessageCounters CommStatistics::* kind) {
    const auto get_counters = [&](const RankTimings& timings) { return timings.statistics.*kind; };
    return std::ranges::max(std::views::transform(report.timings, get_counters), {}, &MessageCounters::wait_ns);
  };
  return {{"iteration sum", find_max_wait(&CommStatistics::iteration_sums)},
          {"blocking sum", find_max_wait(&CommStatistics::blocking_sums)}};
}

}  // namespace invert
