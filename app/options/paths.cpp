#include "app/options/paths.hpp"

#include <glob.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "comms/text.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

constexpr const char* kWildcards = "*?[";
constexpr std::size_t kMaxFileCount = 100'000;

std::string escape_wildcards(const std::string& literal) {
  std::string pattern;
  for (const char c : literal) {
    if (c == '\\' || std::strchr(kWildcards, c) != nullptr) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

}  // namespace

std::vector<std::string> expand_globs(const std::filesystem::path& directory, const std::vector<std::string>& names) {
  std::vector<std::string> paths;
  for (const std::string& name : names) {
    if (name.empty()) throw UsageError("the name of a gauge file is empty");
    const std::filesystem::path literal = directory / name;
    if (std::error_code ignored; name.find_first_of(kWildcards) == std::string::npos || exists(literal, ignored)) {
      paths.push_back(literal);
      continue;
    }
    glob_t found{};
    const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
    if (glob((std::filesystem::path(escape_wildcards(directory)) / name).c_str(), GLOB_NOSORT, nullptr, &found) != 0) {
      throw UsageError("no file matches " + literal.string());
    }
    std::sort(found.gl_pathv, found.gl_pathv + found.gl_pathc,
              [](const char* a, const char* b) { return strverscmp(a, b) < 0; });
    paths.insert(paths.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  return paths;
}

std::vector<std::string> expand_range(const std::vector<std::string>& patterns, int first, int last, int step) {
  if (((last - first) / step + 1) * patterns.size() > kMaxFileCount) {
    throw UsageError(fmt::format("a range can have at most {} configurations", kMaxFileCount));
  }
  std::vector<std::string> paths;
  for (const std::string& pattern : patterns) {
    const std::size_t open = pattern.rfind('{');
    const std::size_t close = pattern.find('}', open);
    const std::string placeholder = close == std::string::npos ? "" : pattern.substr(open, close + 1 - open);
    int digits = 0;
    if (placeholder != "{}" && !scan_exact(placeholder, "{:0%1d}", digits) &&
        !scan_exact(placeholder, "{:0%1dd}", digits)) {
      throw UsageError(
          fmt::format("with --first and --last, {} needs a {{}} or {{:04}} where the number goes", pattern));
    }
    for (int n = first; n <= last; n += step) {
      paths.push_back(
          fmt::format("{}{:0>{}}{}", pattern.substr(0, open), n, std::max(1, digits), pattern.substr(close + 1)));
    }
  }
  return paths;
}

}  // namespace invert
