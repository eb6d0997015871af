// The console text of --self-test.
#pragma once

#include "app/report/self_test_results.hpp"

namespace invert {

std::string describe_reference(const SolveSummary& reference, const Coord& extent);
// Several lines: the status, the data paths and timings of each direction, and the latency of the sum.
std::string describe_transport_check(const TransportCheck& check);
std::string describe_verdict(const SelfTestResult& result);

}  // namespace invert
