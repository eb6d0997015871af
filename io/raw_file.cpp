#include "io/raw_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace invert {
namespace {

[[noreturn]] void throw_errno(const char* action) { throw std::system_error(errno, std::generic_category(), action); }

}  // namespace

// Without O_NONBLOCK, opening a FIFO would block until it has a writer.
RawFile::RawFile(const std::string& path, Mode mode)
    : descriptor_(open(path.c_str(), (mode == kRead ? O_RDONLY : O_RDWR) | O_NONBLOCK | O_CLOEXEC)) {
  if (descriptor_ < 0 && errno == ENOENT) throw std::runtime_error("no such file");
  if (descriptor_ < 0) throw_errno("cannot open the file");
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw std::runtime_error("not a regular file");
  }
  size_ = status.st_size;
}

RawFile::~RawFile() { close(descriptor_); }

void RawFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0) throw_errno("cannot read the file");
    if (count == 0) throw std::runtime_error(fmt::format("truncated: end of file at byte {}", offset + done));
    done += count;
  }
}

std::string RawFile::read_string(std::uint64_t offset, std::uint64_t max_bytes) const {
  std::string text(std::min(max_bytes, size_ - std::min(offset, size_)), '\0');
  read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

void RawFile::write(std::uint64_t offset, std::span<const std::byte> bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0) throw_errno("cannot write the field");
    done += count;
  }
}

void RawFile::flush_to_disk() const {
  if (fsync(descriptor_) != 0) throw_errno("cannot write the field");
  posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
}

std::string get_file_fingerprint(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "";
  return fmt::format("{} bytes, modified {}.{:09}, changed {}.{:09}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace invert
