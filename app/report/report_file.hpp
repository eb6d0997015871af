// The destination of --report. Writing replaces nothing but an earlier report, and writes through links and pipes.
#pragma once

#include <filesystem>
#include <string>

namespace invert {

class ReportFile {
 public:
  // Throws if `path` is a directory, or a file that is neither empty nor a report.
  explicit ReportFile(const std::string& path);

  // With symbolic links resolved, unless it is a stream.
  const std::filesystem::path& get_path() const { return path_; }
  // A pipe, a device or a standard stream takes only one write.
  bool is_stream() const { return is_stream_; }
  // A regular file with a single name is replaced atomically.
  void write(const std::string& text) const;

 private:
  std::filesystem::path path_;
  bool is_stream_;
};

}  // namespace invert
