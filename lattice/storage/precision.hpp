// The precisions in which fields are stored, and their sizes. Read by nvcc: C++20 only.
#pragma once

#include <cstddef>
#include <type_traits>

namespace invert {

// kHalf is 16-bit fixed point with one scale per tensor; its arithmetic is in single precision.
enum class Precision { kHalf, kSingle, kDouble };

template <Precision P>
using RealOf = std::conditional_t<P == Precision::kDouble, double, float>;

constexpr const char* to_string(Precision precision) {
  if (precision == Precision::kHalf) return "half";
  return precision == Precision::kSingle ? "single" : "double";
}

constexpr std::size_t get_real_bytes(Precision precision) { return std::size_t{2} << static_cast<int>(precision); }

// In half precision a tensor of this many reals embeds its scale in its entries, which shortens the halos of a stencil
// that projects to that size. Every other tensor has one more word for its scale.
constexpr int kEmbeddedScaleReals = 12;

constexpr bool has_scale_word(Precision precision, int reals) {
  return precision == Precision::kHalf && reals != kEmbeddedScaleReals;
}

constexpr std::size_t get_site_bytes(Precision precision, int reals) {
  return reals * get_real_bytes(precision) + (has_scale_word(precision, reals) ? sizeof(float) : 0);
}

// Every executor stores whole blocks of this many sites. The sites that pad the last block hold zeros.
constexpr int kSiteBlock = 32;

constexpr int pad_site_count(int site_count) { return (site_count + kSiteBlock - 1) / kSiteBlock * kSiteBlock; }

// The limit on the right-hand sides of a field that are solved together.
constexpr int kMaxRhsCount = 64;

}  // namespace invert
