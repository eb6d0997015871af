#include "io/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "io/checksum.hpp"

namespace invert {
namespace {

// Temporary files are hidden, so that a glob for committed files does not match one that a killed job left.
std::string get_temporary_prefix(const std::filesystem::path& destination) {
  const std::string name = destination.filename();
  return fmt::format(".invert-{:08x}-", compute_crc32(std::as_bytes(std::span(name))));
}

}  // namespace

AtomicFile::AtomicFile(std::filesystem::path destination)
    : destination_(std::move(destination)),
      temporary_path_(destination_.parent_path() /
                      fmt::format("{}{:08x}.part", get_temporary_prefix(destination_), std::random_device()())),
      descriptor_(open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666)) {
  if (descriptor_ < 0) throw_write_error(errno);
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  unlink(temporary_path_.c_str());
}

void AtomicFile::throw_write_error(int error) const {
  throw std::system_error(error, std::generic_category(), "cannot write " + destination_.string());
}

// posix_fallocate would write every block on a file system without this call.
void AtomicFile::reserve(std::uintmax_t bytes) const {
  if (bytes > 0 && fallocate(descriptor_, 0, 0, static_cast<off_t>(bytes)) != 0 && errno != EOPNOTSUPP &&
      errno != ENOSYS)
    throw_write_error(errno);
}

void AtomicFile::check_hard_links() const {
  const std::filesystem::path link_path = temporary_path_.string() + ".part";
  if (link(temporary_path_.c_str(), link_path.c_str()) != 0) {
    throw std::system_error(
        errno, std::generic_category(),
        fmt::format("cannot write {}: committing a file needs a file system with hard links", destination_.string()));
  }
  unlink(link_path.c_str());
}

void AtomicFile::flush_to_disk() const {
  if (fsync(descriptor_) != 0) throw_write_error(errno);
}

// Unlike rename, link fails on an existing name, and does so atomically on network file systems too.
void AtomicFile::commit_exclusive() const {
  flush_to_disk();
  if (link(temporary_path_.c_str(), destination_.c_str()) != 0) throw_write_error(errno);
}

void AtomicFile::commit_overwrite() const {
  flush_to_disk();
  if (rename(temporary_path_.c_str(), destination_.c_str()) != 0) throw_write_error(errno);
}

void AtomicFile::write(std::string_view text) const {
  reserve(text.size());
  if (!(std::ofstream(temporary_path_, std::ios::in) << text << std::flush)) throw_write_error(errno);
}

void remove_temporary_files(const std::filesystem::path& destination) {
  const std::string prefix = get_temporary_prefix(destination);
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(absolute(destination).parent_path(), ignored)) {
    if (entry.path().filename().string().starts_with(prefix)) remove(entry.path(), ignored);
  }
}

}  // namespace invert
