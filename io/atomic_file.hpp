// Atomic file output: the data go to a temporary file in the destination's directory, which is then committed.
#pragma once

#include <filesystem>

namespace invert {

class AtomicFile {
 public:
  // Creates the empty temporary file. Throws if the directory of `destination` is not writable.
  explicit AtomicFile(std::filesystem::path destination);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  const std::filesystem::path& get_temporary_path() const { return temporary_path_; }

  // Allocates `bytes` of disk space if the file system supports it, so that a full disk is reported here.
  void reserve(std::uintmax_t bytes) const;
  void write(std::string_view text) const;
  // Throws if commit_exclusive() cannot work on this file system.
  void check_hard_links() const;
  // Throws if the destination exists.
  void commit_exclusive() const;
  void commit_overwrite() const;

 private:
  void flush_to_disk() const;
  [[noreturn]] void throw_write_error(int error) const;

  std::filesystem::path destination_;
  std::filesystem::path temporary_path_;
  int descriptor_;
};

// Removes the temporary files of `destination` that killed jobs left. That includes those of running jobs, so call it
// only if `destination` exists.
void remove_temporary_files(const std::filesystem::path& destination);

}  // namespace invert
