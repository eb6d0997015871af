// The cache line size of the host, in bytes.
#pragma once

#include <cstddef>

namespace invert {

inline constexpr std::size_t kCacheLineBytes = 64;

}  // namespace invert
