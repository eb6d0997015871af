// A small complex matrix, stored row by row. Links, spinors and clover blocks are all of this type.
// Read by nvcc: C++20 only.
#pragma once

#include "lattice/tensor/complex.hpp"

namespace invert {

template <class R, int Rows, int Cols>
struct Tensor {
  static constexpr int kSize = Rows * Cols;
  Complex<R> entries[kSize];

  INVERT_INLINE Complex<R>& operator[](int i) { return entries[i]; }
  INVERT_INLINE const Complex<R>& operator[](int i) const { return entries[i]; }
  INVERT_INLINE Complex<R>& operator()(int row, int col) { return entries[row * Cols + col]; }
  INVERT_INLINE const Complex<R>& operator()(int row, int col) const { return entries[row * Cols + col]; }

  static INVERT_INLINE Tensor zero() {
    Tensor result;
    INVERT_UNROLL
    for (int i = 0; i < kSize; ++i) result[i] = {R(0), R(0)};
    return result;
  }

  // The start of a sum. x + -0 is exactly x, so the compiler drops the first addition.
  static INVERT_INLINE Tensor negative_zero() { return R(-1) * zero(); }

  static INVERT_INLINE Tensor identity() {
    Tensor result = zero();
    INVERT_UNROLL
    for (int i = 0; i < Rows; ++i) result(i, i).re = R(1);
    return result;
  }

  friend INVERT_INLINE Tensor operator+(const Tensor& a, const Tensor& b) {
    Tensor result;
    INVERT_UNROLL
    for (int i = 0; i < kSize; ++i) result[i] = a[i] + b[i];
    return result;
  }

  friend INVERT_INLINE Tensor operator*(const R& s, const Tensor& a) {
    Tensor result;
    INVERT_UNROLL
    for (int i = 0; i < kSize; ++i) result[i] = s * a[i];
    return result;
  }
};

// The value factor * tensor, left unmultiplied so that the factor can be fused with a later addition.
template <class T, class Factor>
struct Scaled {
  T tensor;
  Factor factor;
};

template <class T, class Factor>
INVERT_INLINE Scaled<T, Factor> make_scaled(const T& tensor, const Factor& factor) {
  return {tensor, factor};
}

template <class T, class R>
INVERT_INLINE Scaled<T, R> operator*(const R& s, const Scaled<T, R>& a) {
  return {a.tensor, s * a.factor};
}

template <class R, int Rows, int Cols>
INVERT_INLINE Scaled<Tensor<R, Rows, Cols>, One> operator*(const R& s, const Scaled<Tensor<R, Rows, Cols>, One>& a) {
  return {s * a.tensor, {}};
}

// sum conj(a) b
template <class R, int Rows, int Cols>
INVERT_INLINE Complex<R> inner(const Tensor<R, Rows, Cols>& a, const Tensor<R, Rows, Cols>& b) {
  Complex<R> sum = conj(a[0]) * b[0];
  INVERT_UNROLL
  for (int i = 1; i < Rows * Cols; ++i) sum = add_product(sum, conj(a[i]), b[i]);
  return sum;
}

// Two chains of additions, for instruction-level parallelism.
template <class R, int Rows, int Cols>
INVERT_INLINE R norm2(const Tensor<R, Rows, Cols>& a) {
  Complex<R> sum{R(0), R(0)};
  INVERT_UNROLL
  for (int i = 0; i < Rows * Cols; ++i) sum = {sum.re + a[i].re * a[i].re, sum.im + a[i].im * a[i].im};
  return sum.re + sum.im;
}

template <class To, class R, int Rows, int Cols>
INVERT_INLINE auto cast_values(const Tensor<R, Rows, Cols>& a) {
  Tensor<decltype(cast_values<To>(a[0].re)), Rows, Cols> result;
  INVERT_UNROLL
  for (int i = 0; i < Rows * Cols; ++i) result[i] = {cast_values<To>(a[i].re), cast_values<To>(a[i].im)};
  return result;
}

}  // namespace invert
