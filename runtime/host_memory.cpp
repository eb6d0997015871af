// Reads the memory limits from procfs and cgroupfs. A missing file imposes no limit.
#include "runtime/host_memory.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace invert {
namespace {

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

std::size_t read_mem_available(const std::filesystem::path& root) {
  std::ifstream meminfo(root / "proc/meminfo");
  for (std::string key; meminfo >> key;) {
    if (std::size_t kibibytes = 0; key == "MemAvailable:" && meminfo >> kibibytes) return kibibytes << 10;
  }
  return kUnlimited;
}

// The minimum of the values of `limit_file` in `directory` and in each directory from there down to `group`.
std::size_t read_group_limit(std::filesystem::path directory, const std::filesystem::path& group,
                             const char* limit_file) {
  std::size_t min_limit = kUnlimited;
  for (const auto& component : group) {
    directory /= component.relative_path();
    if (std::size_t limit = 0; std::ifstream(directory / limit_file) >> limit) min_limit = std::min(min_limit, limit);
  }
  return min_limit;
}

}  // namespace

// A line of /proc/self/cgroup is "hierarchy:controllers:group". Version 2 lists no controllers.
std::size_t query_available_memory(const std::filesystem::path& root) {
  const std::filesystem::path mounts = root / "sys/fs/cgroup";
  std::size_t bytes = read_mem_available(root);
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string hierarchy, controllers, group;
       std::getline(groups, hierarchy, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group);) {
    if (controllers.empty()) {
      bytes = std::min(bytes, read_group_limit(mounts, group, "memory.max"));
    } else if (("," + controllers + ",").contains(",memory,")) {
      bytes = std::min(bytes, read_group_limit(mounts / "memory", group, "memory.limit_in_bytes"));
    }
  }
  return bytes;
}

}  // namespace invert
