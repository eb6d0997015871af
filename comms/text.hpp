// Formatting of coordinates and sizes for messages, and parsing of user input.
#pragma once

#include <fmt/format.h>

#include <cctype>
#include <cmath>
#include <cstdio>
#include <string>

#include "comms/coord.hpp"

namespace invert {

constexpr char get_axis_name(int mu) { return "xyzt"[mu]; }
inline std::string format_extent(const Coord& n) { return fmt::format("{}x{}x{}x{}", n[0], n[1], n[2], n[3]); }
inline std::string format_site(const Coord& x) { return fmt::format("({},{},{},{})", x[0], x[1], x[2], x[3]); }

inline std::string format_size(double bytes) {
  return bytes < 0x1p30 ? fmt::format("{:.0f} MiB", std::ceil(bytes / 0x1p20))
                        : fmt::format("{:.1f} GiB", bytes / 0x1p30);
}

inline std::string to_lower_case(std::string text) {
  for (char& character : text) character = static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
  return text;
}

// Whether all of `text`, converted to lower case, matches the scanf `format`.
template <class... Values>
bool scan_exact(const std::string& text, const std::string& format, Values&... values) {
  int length = -1;
  std::sscanf(to_lower_case(text).c_str(), (" " + format + " %n").c_str(), &values..., &length);
  return length == std::ssize(text);
}

}  // namespace invert
