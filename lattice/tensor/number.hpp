// The scalar operations that kernels need besides + - * /. executor/simd.hpp has the lane-wise versions.
// Read by nvcc: C++20 only.
#pragma once

#include <cmath>
#include <cstring>
#include <type_traits>

#include "runtime/portable.hpp"

namespace invert {

template <class T>
concept Scalar = std::is_arithmetic_v<T>;

template <class To, Scalar From>
INVERT_INLINE To cast_values(From x) {
  return static_cast<To>(x);
}

template <class To, Scalar From>
INVERT_INLINE To cast_bits(From x) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  memcpy(&result, &x, sizeof result);
  return result;
}

// x in the number type R, which may be a vector.
template <class R>
INVERT_INLINE R make_real(double x) {
  if constexpr (Scalar<R>) {
    return static_cast<R>(x);
  } else {
    return R(static_cast<typename R::Lane>(x));
  }
}

constexpr double square(double x) { return x * x; }

// max(bound, |x|)
INVERT_INLINE float max_abs(float bound, float x) {
#if defined(__CUDA_ARCH__)
  return fmaxf(bound, fabsf(x));
#else
  return fabsf(x) > bound ? fabsf(x) : bound;  // fmaxf would be a function call
#endif
}

// The number 1, known at compile time: multiplying by it costs nothing.
struct One {};

INVERT_INLINE One operator*(One /*a*/, One /*b*/) { return {}; }

template <class T>
INVERT_INLINE T operator*(One /*one*/, const T& x) {
  return x;
}

}  // namespace invert
