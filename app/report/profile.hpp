// The figures of a scaling study, derived from the timings of a solve on each rank.
#pragma once

#include "api/context.hpp"
#include "measure/results.hpp"

namespace invert {

struct RankDistribution {
  double min;
  double median;
  double max;
};

struct TimeComponent {
  const char* name;
  double slowest_rank;  // seconds
  RankDistribution over_ranks;
};

// The total, then calc, comm and allreduce, which add up to it on each rank.
std::vector<TimeComponent> split_time(const PropagatorReport& report);

// Gigabytes sent and received by the slowest rank, per second of its solve.
double compute_halo_bandwidth(const PropagatorReport& report);

struct PairTraffic {
  int rank;
  int peer;
  MessageCounters counters;  // sent by `rank`, with its wait for the halos of `peer`
};

struct CollectiveTraffic {
  const char* name;
  MessageCounters counters;  // of the rank that waited longest
};

std::vector<PairTraffic> list_pair_traffic(const PropagatorReport& report,
                                           const std::vector<api::RankPlacement>& placement);
std::vector<CollectiveTraffic> list_collective_traffic(const PropagatorReport& report);

}  // namespace invert
