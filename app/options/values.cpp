#include "app/options/values.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "comms/text.hpp"
#include "runtime/error.hpp"

namespace invert {

std::size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

Momentum parse_momentum(const std::string& text) {
  Momentum p{};
  if (scan_exact(text, "%5d , %5d , %5d", p[0], p[1], p[2])) return p;
  throw UsageError(fmt::format("'{}' is not a momentum; write three whole numbers PX,PY,PZ", text));
}

double parse_duration(const std::string& text) {
  int days = 0;
  int hours = 0;
  int minutes = 0;
  int seconds = 0;
  const bool valid = text.contains('-') ? scan_exact(text, "%4d-%2d:%2d:%2d", days, hours, minutes, seconds)
                                        : scan_exact(text, "%6d:%2d:%2d", hours, minutes, seconds);
  if (!valid || std::min({days, hours, minutes, seconds}) < 0 || std::max(minutes, seconds) > 59) {
    throw UsageError(fmt::format("'{}' is not a time; write H:MM:SS or D-H:MM:SS", text));
  }
  return ((days * 24.0 + hours) * 60 + minutes) * 60 + seconds;
}

std::string format_duration(double seconds) {
  const auto whole = std::llround(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::optional<std::pair<std::string, std::string>> find_first_difference(const std::string& a, const std::string& b) {
  if (a == b) return std::nullopt;
  const std::size_t common = std::ranges::mismatch(a, b).in1 - a.begin();
  const std::size_t start = a.substr(0, common).rfind('\n') + 1;
  return std::pair(a.substr(start, a.find('\n', start) - start), b.substr(start, b.find('\n', start) - start));
}

// A name that contains the other, as clover-csw does csw, is nearer than any misspelling.
const std::string& find_nearest_name(std::string_view argument, const std::vector<std::string>& names) {
  return *std::ranges::min_element(names, {}, [&](const std::string& name) {
    const std::size_t distance = compute_edit_distance(argument.substr(0, 100), name);
    return std::pair(distance > 1 && !name.contains(argument) && !argument.contains(name), distance);
  });
}

}  // namespace invert
