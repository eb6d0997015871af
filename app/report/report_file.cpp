#include "app/report/report_file.hpp"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "io/atomic_file.hpp"

namespace invert {
namespace {

namespace fs = std::filesystem;

bool is_redirection_target(const fs::path& path, const char* standard_stream) {
  std::error_code ignored;
  return fs::equivalent(path, standard_stream, ignored);
}

// A dangling link resolves to the file that it would create.
fs::path resolve_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

bool is_report(const fs::path& path) {
  std::ifstream file(path);
  const auto json = nlohmann::json::parse(file, nullptr, false);
  return json.contains("lattice") && json.contains("gridsize") &&
         (json.contains("configurations") || json.contains("self_test"));
}

}  // namespace

// fs::status throws for a loop of links.
ReportFile::ReportFile(const std::string& path)
    : path_(path),
      is_stream_(fs::is_other(fs::status(path)) || is_redirection_target(path, "/dev/stdout") ||
                 is_redirection_target(path, "/dev/stderr")) {
  if (is_stream_) return;
  if (fs::is_directory(path)) throw std::runtime_error(fmt::format("--report {} is a directory", path));
  if (fs::exists(path) && !fs::is_empty(path) && !is_report(path))
    throw std::runtime_error(fmt::format("--report would replace {}, which is not a report", path));
  path_ = resolve_links(path);
}

void ReportFile::write(const std::string& text) const {
  if (is_redirection_target(path_, "/dev/stdout")) {
    std::fputs(text.c_str(), stdout);
  } else if (is_stream_ || (fs::exists(path_) && fs::hard_link_count(path_) > 1)) {
    if (!(std::ofstream(path_, is_stream_ ? std::ios::app : std::ios::trunc) << text << std::flush))
      throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
  } else {
    const AtomicFile file(path_);
    file.write(text);
    file.commit_overwrite();
  }
}

}  // namespace invert
