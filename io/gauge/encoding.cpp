#include "io/gauge/encoding.hpp"

#include <fmt/ranges.h>

#include <charconv>

#include "comms/text.hpp"
#include "lattice/decomposition.hpp"

namespace invert {
namespace {

template <class Real>
void decode_entries(Link& u, const std::byte* stored, int count, std::endian order) {
  for (int i = 0; i < count; ++i, stored += 2 * sizeof(Real)) {
    u[i] = {load_number<Real>(stored, order), load_number<Real>(stored + sizeof(Real), order)};
  }
}

template <class T, class... Base>
T parse_number(std::string_view text, std::string_view key, Base... base) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error != std::errc() || end != text.data() + text.size())
    throw std::runtime_error(fmt::format("invalid {}: {:?} is not a valid number", key, text.substr(0, 40)));
  return value;
}

}  // namespace

Link LinkEncoding::decode(const std::byte* stored) const {
  Link u;
  (real_bytes == sizeof(float) ? decode_entries<float> : decode_entries<double>)(u, stored, rows * kColours, order);
  for (int col = 0; rows < kColours && col < kColours; ++col) u(2, col) = compute_third_row(u, col);
  return u;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kWhitespace(" \t\r\n\0", 5);
  text.remove_prefix(std::min(text.find_first_not_of(kWhitespace), text.size()));
  return text.substr(0, text.find_last_not_of(kWhitespace) + 1);
}

Coord validate_extent(const std::array<std::int64_t, kDims>& extent) {
  if (std::ranges::min(extent) < 1 || std::ranges::max(extent) > kMaxExtent) {
    throw std::runtime_error(
        fmt::format("invalid lattice {}: an extent must be from 1 to {}", fmt::join(extent, "x"), kMaxExtent));
  }
  Coord checked{};
  std::ranges::copy(extent, checked.begin());
  return checked;
}

std::int64_t parse_integer(std::string_view text, std::string_view key) {
  return parse_number<std::int64_t>(text, key);
}

std::uint32_t parse_hex(std::string_view text, std::string_view key) {
  text = trim(text);
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  return static_cast<std::uint32_t>(parse_number<std::uint64_t>(text, key, 16));
}

ExpectedValue parse_expected_value(std::string_view text, std::string_view key) {
  text = trim(text);
  const auto value = parse_number<double>(text, key);
  const std::size_t exponent = std::min(text.find_first_of("eE"), text.size());
  const std::size_t point = text.find('.');
  const double decimals = (point < exponent ? static_cast<double>(exponent - point - 1) : 0) -
                          (exponent < text.size() ? parse_number<double>(text.substr(exponent + 1), key) : 0);
  return {value, std::clamp(std::pow(10, -decimals), 2e-6, 1e-3)};
}

void check_size(std::uint64_t actual_bytes, const Coord& extent, std::size_t site_bytes) {
  const std::uint64_t expected_bytes = compute_volume(extent) * site_bytes;
  if (actual_bytes == expected_bytes) return;
  throw std::runtime_error(fmt::format("{}: {} bytes of links, but the lattice {} needs {}",
                                       actual_bytes < expected_bytes ? "truncated" : "too long", actual_bytes,
                                       format_extent(extent), expected_bytes));
}

}  // namespace invert
