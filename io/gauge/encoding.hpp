// Decodes the binary numbers, links and header text of gauge files.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "io/gauge/format.hpp"

namespace invert {

template <class T>
T load_number(const void* bytes, std::endian order) {
  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t> word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return std::bit_cast<T>(order == std::endian::native ? word : std::byteswap(word));
}

// A link is stored row by row, each entry as (re, im).
struct LinkEncoding {
  int real_bytes;
  std::endian order;
  int rows = kColours;

  std::size_t get_link_bytes() const { return std::size_t{2} * kColours * rows * real_bytes; }
  // A missing third row is conj(row 0 x row 1).
  Link decode(const std::byte* stored) const;
};

// These throw on an invalid value; the parsers name the header field `key`, and ignore whitespace around `text`.
Coord validate_extent(const std::array<std::int64_t, kDims>& extent);
std::int64_t parse_integer(std::string_view text, std::string_view key);
std::uint32_t parse_hex(std::string_view text, std::string_view key);
// The tolerance is one unit of the last digit of `text`, but no tighter than single precision.
ExpectedValue parse_expected_value(std::string_view text, std::string_view key);

// Throws unless `actual_bytes` equals the volume of `extent` times `site_bytes`.
void check_size(std::uint64_t actual_bytes, const Coord& extent, std::size_t site_bytes);

std::string_view trim(std::string_view text);

}  // namespace invert
