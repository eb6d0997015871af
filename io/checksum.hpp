// Checksums of lattice fields. Each is a sum of terms that depend on one site alone, so ranks compute it in parallel.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "comms/communicator.hpp"
#include "lattice/geometry.hpp"

namespace invert {

static_assert(std::endian::native == std::endian::little, "files and checksums take numbers as little-endian bytes");

std::uint32_t compute_crc32(std::span<const std::byte> bytes);

// The term of item `n` in SciDAC's pair of sums, which are combined by XOR: `word` rotated left by n mod 29 in the
// upper half, and by n mod 31 in the lower.
constexpr std::uint64_t rotate_pair(std::uint32_t word, std::int64_t n) {
  return std::uint64_t{std::rotl(word, static_cast<int>(n % 29))} << 32 | std::rotl(word, static_cast<int>(n % 31));
}

// Returns that pair over the CRC-32 of each site of `block`, x fastest.
std::uint64_t compute_block_checksum(std::span<const std::byte> block, const Geometry& geometry);

// Collective.
std::uint64_t xor_over_ranks(std::uint64_t value, const Communicator& ranks);

}  // namespace invert
