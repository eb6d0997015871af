#include "app/report/self_test_text.hpp"

#include <fmt/ranges.h>

#include <map>

#include "comms/text.hpp"

namespace invert {
namespace {

// Such as "MPI messages (4 faces); shared memory (12 faces)".
std::string summarise_data_paths(const std::vector<api::RankPlacement>& placement, int mu) {
  std::map<std::string, int> face_counts;
  bool is_loopback = false;
  for (int index = 0; const api::RankPlacement& rank : placement) {
    for (const int face : {get_forward_face(mu), get_backward_face(mu)}) ++face_counts[rank.data_paths[face]];
    is_loopback = rank.neighbours[get_forward_face(mu)] == index++;
  }
  std::vector<std::string> entries;
  entries.reserve(face_counts.size());
  for (const auto& [data_path, count] : face_counts)
    entries.push_back(fmt::format("{} ({} face{})", data_path, count, count == 1 ? "" : "s"));
  return fmt::format("{}{}", fmt::join(entries, "; "), is_loopback ? ", from each rank to itself" : "");
}

}  // namespace

std::string describe_reference(const SolveSummary& reference, const Coord& extent) {
  return fmt::format("reference  Wilson-clover CG on {}, on the CPU of one rank without halos: {} iterations",
                     format_extent(extent), reference.iterations);
}

std::string describe_transport_check(const TransportCheck& check) {
  std::string text = fmt::format("  {}: {}", to_string(check.status), check.reason);
  if (check.status == CheckStatus::kAgrees && check.solve && check.deviation)
    text += fmt::format("deviation {:.1e} after {} iterations", check.deviation->value, check.solve->iterations);
  if (check.placement.empty()) return text;
  constexpr const char* kRowFormat = "\n  {:4}{:>13}{:>15}  {}";
  text += fmt::format(kRowFormat, "", "latency, us", "GB/s per rank", "data paths");
  for (int mu = 0; mu < kDims; ++mu) {
    const auto timing = std::ranges::find(check.exchanges, mu, &ExchangeTiming::dimension);
    const bool is_timed = timing != check.exchanges.end();
    text += fmt::format(kRowFormat, get_axis_name(mu),
                        is_timed ? fmt::format("{:.2f}", 1e6 * timing->latency_seconds) : "-",
                        is_timed ? fmt::format("{:.2f}", 1e-9 * timing->bytes_per_second) : "-",
                        summarise_data_paths(check.placement, mu));
  }
  if (check.sum_seconds) text += fmt::format("\n  sum {:13.2f}", 1e6 * *check.sum_seconds);
  return text;
}

std::string describe_verdict(const SelfTestResult& result) {
  std::vector<std::string> clauses;
  clauses.reserve(result.checks.size() + 1);
  for (const TransportCheck& check : result.checks)
    clauses.push_back(fmt::format("{} {}", to_string(check.transport), to_string(check.status)));
  if (result.timeout_message) {
    clauses.push_back(*result.timeout_message);
  } else if (!result.has_status(CheckStatus::kAgrees) && !result.has_status(CheckStatus::kFailed)) {
    clauses.emplace_back("no back end could be checked");
  }
  return fmt::format("self-test {}: {}", result.has_passed() ? "passed" : "failed", fmt::join(clauses, ", "));
}

}  // namespace invert
