// Thread-safe positioned reads and writes of a regular file. Errors throw with their cause.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace invert {

class RawFile {
 public:
  enum Mode { kRead, kUpdate };

  // `path` must exist.
  explicit RawFile(const std::string& path, Mode mode = kRead);
  RawFile(const RawFile&) = delete;
  RawFile& operator=(const RawFile&) = delete;
  ~RawFile();

  std::uint64_t size() const { return size_; }
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;
  // Returns fewer than `max_bytes` at the end of the file.
  std::string read_string(std::uint64_t offset, std::uint64_t max_bytes) const;
  void write(std::uint64_t offset, std::span<const std::byte> bytes) const;
  // Also evicts the file from the page cache, so that a later read comes from storage.
  void flush_to_disk() const;

 private:
  int descriptor_;
  std::uint64_t size_ = 0;
};

// Returns the size and times of `path`, which change whenever it is modified or replaced. Empty if it does not exist.
std::string get_file_fingerprint(const std::string& path);

}  // namespace invert
