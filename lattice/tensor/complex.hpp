// Complex numbers over any real type, SIMD vectors included. Read by nvcc: C++20 only.
#pragma once

#include "lattice/tensor/number.hpp"

namespace invert {

template <class R>
struct Complex {
  R re;
  R im;

  friend INVERT_INLINE Complex operator+(const Complex& a, const Complex& b) { return {a.re + b.re, a.im + b.im}; }
  friend INVERT_INLINE Complex operator-(const Complex& a, const Complex& b) { return {a.re - b.re, a.im - b.im}; }
  friend INVERT_INLINE Complex operator-(const Complex& a) { return {-a.re, -a.im}; }
  friend INVERT_INLINE Complex operator*(const R& s, const Complex& a) { return {s * a.re, s * a.im}; }
  friend INVERT_INLINE Complex operator*(const Complex& a, const Complex& b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
};

template <class R>
INVERT_INLINE Complex<R> conj(const Complex<R>& a) {
  return {a.re, -a.im};
}

template <class R>
INVERT_INLINE R norm2(const Complex<R>& a) {
  return a.re * a.re + a.im * a.im;
}

// sum + a b, in the order that makes four fused multiply-adds.
template <class R>
INVERT_INLINE Complex<R> add_product(const Complex<R>& sum, const Complex<R>& a, const Complex<R>& b) {
  return {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
}

// A sum of products in floating point. Only integer operands (executor/simd_pairs.hpp) need a conversion.
template <class R>
INVERT_INLINE Complex<R> to_floating_point(const Complex<R>& product) {
  return product;
}

// a + i^power b
template <class R>
INVERT_INLINE Complex<R> add_rotated(const Complex<R>& a, int power, const Complex<R>& b) {
  switch (power % 4) {
    case 0:
      return a + b;
    case 1:
      return {a.re - b.im, a.im + b.re};
    case 2:
      return a - b;
    default:
      return {a.re + b.im, a.im - b.re};
  }
}

}  // namespace invert
