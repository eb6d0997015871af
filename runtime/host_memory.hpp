// The host memory that this process may use.
#pragma once

#include <cstddef>
#include <filesystem>

namespace invert {

// In bytes: the minimum of MemAvailable and the limits of the process's control group (version 1 or 2) and its
// ancestors. `root` is the directory that holds proc and sys.
std::size_t query_available_memory(const std::filesystem::path& root);

}  // namespace invert
