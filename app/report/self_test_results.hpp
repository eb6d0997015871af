// The results of --self-test, from which its console output and its JSON report are formatted.
#pragma once

#include <algorithm>
#include <cstdint>

#include "api/context.hpp"
#include "lattice/storage/precision.hpp"

namespace invert {

struct SolveSummary {
  bool is_converged;
  int iterations;  // the maximum over the right-hand sides
  Precision final_precision;
};

// The largest |x - expected| / |expected| of any rank's block; infinite if a value is not finite.
struct Deviation {
  double value;
  int rank;
};

// One exchange of both faces of a dimension, on the slowest rank.
struct ExchangeTiming {
  int dimension;
  double latency_seconds;
  double bytes_per_second;  // sent and received by one rank
};

enum class CheckStatus : std::uint8_t { kAgrees, kFailed, kUnavailable };

constexpr const char* to_string(CheckStatus status) {
  return std::array{"agrees", "failed", "unavailable"}[static_cast<int>(status)];
}

struct TransportCheck {
  TransportKind transport;
  CheckStatus status;
  std::string reason;  // empty if it agrees
  std::optional<SolveSummary> solve;
  std::optional<Deviation> deviation;
  std::vector<ExchangeTiming> exchanges;  // empty unless it agrees
  std::optional<double> sum_seconds;      // likewise, and on one rank
  std::vector<api::RankPlacement> placement;
  std::vector<std::string> warnings;
};

struct SelfTestResult {
  Decomposition decomposition;
  std::optional<std::string> target;      // empty until the ranks have their processors
  std::optional<SolveSummary> reference;  // empty until it is solved
  std::vector<TransportCheck> checks;
  std::optional<std::string> timeout_message;

  bool has_status(CheckStatus status) const { return std::ranges::contains(checks, status, &TransportCheck::status); }
  bool has_passed() const {
    return !timeout_message && has_status(CheckStatus::kAgrees) && !has_status(CheckStatus::kFailed);
  }
};

}  // namespace invert
