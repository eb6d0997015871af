// Complex 4 x 4 matrices in spin space, on the host, in the DeGrand-Rossi basis.
#pragma once

#include <array>
#include <complex>

namespace invert {

struct SpinMatrix {
  std::array<std::complex<double>, 16> entries{};  // row by row

  std::complex<double>& operator()(int row, int column) { return entries[4 * row + column]; }
  const std::complex<double>& operator()(int row, int column) const { return entries[4 * row + column]; }
};

// g_x^n0 g_y^n1 g_z^n2 g_t^n3 for the bits of `n`: 0 is the identity, and 15 is g5. Throws a UsageError for any `n`
// outside that range.
SpinMatrix make_gamma(int n);

SpinMatrix operator*(const SpinMatrix& left, const SpinMatrix& right);
SpinMatrix operator*(std::complex<double> factor, SpinMatrix matrix);
SpinMatrix operator+(SpinMatrix left, const SpinMatrix& right);
SpinMatrix dagger(const SpinMatrix& matrix);

}  // namespace invert
