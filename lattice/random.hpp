// Counter-based random numbers (Philox 4x32-10). A stream depends only on its seed and counter, never on the process
// grid. Read by nvcc: C++20 only.
#pragma once

#include <Random123/philox.h>

#include <cstdint>
#include <numbers>

#include "lattice/tensor/tensor.hpp"

namespace invert {

enum class RandomUse : std::uint32_t { kRandomLinks, kHeatbath, kNoiseSource, kZ2Source, kTestVectors };

class RandomStream {
 public:
  // The counter holds: `element` (below 2^56), the use, `step`, and the number of draws so far.
  INVERT_INLINE RandomStream(std::uint64_t seed, RandomUse use, std::uint64_t element, std::uint32_t step)
      : key_{{get_low_word(seed), get_low_word(seed >> 32)}},
        counter_{
            {get_low_word(element), get_low_word(element >> 32) | static_cast<std::uint32_t>(use) << 24, step, 0}} {}

  // Two independent numbers, uniform in (0, 1).
  INVERT_INLINE Complex<double> draw_uniform_pair() {
    const auto bits = r123::Philox4x32()(counter_, key_);
    ++counter_.v[3];
    return {to_unit_interval(bits.v[0], bits.v[1]), to_unit_interval(bits.v[2], bits.v[3])};
  }

  // Gaussian with <|z|^2> = 1.
  INVERT_INLINE Complex<double> draw_gaussian() {
    const Complex<double> u = draw_uniform_pair();
    return sqrt(-log(u.re)) * phase(u.im);
  }

  // Each of +-1 +-i with equal probability.
  template <int Size>
  INVERT_INLINE Tensor<float, Size, 1> draw_z4() {
    static_assert(Size <= 32);
    const auto bits = r123::Philox4x32()(counter_, key_);
    ++counter_.v[3];
    Tensor<float, Size, 1> values;
    INVERT_UNROLL
    for (int i = 0; i < Size; ++i)
      values[i] = {(bits.v[0] >> i & 1) != 0 ? 1.F : -1.F, (bits.v[1] >> i & 1) != 0 ? 1.F : -1.F};
    return values;
  }

  // exp(2 pi i turns)
  static INVERT_INLINE Complex<double> phase(double turns) {
    const double angle = 2 * std::numbers::pi * turns;
    return {cos(angle), sin(angle)};
  }

 private:
  static INVERT_INLINE std::uint32_t get_low_word(std::uint64_t x) { return static_cast<std::uint32_t>(x); }

  static INVERT_INLINE double to_unit_interval(std::uint32_t high_bits, std::uint32_t low_bits) {
    return (static_cast<double>((std::uint64_t{high_bits} << 32 | low_bits) >> 12) + 0.5) * 0x1p-52;
  }

  r123::Philox4x32::key_type key_;
  r123::Philox4x32::ctr_type counter_;
};

}  // namespace invert
