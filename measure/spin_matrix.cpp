#include "measure/spin_matrix.hpp"

#include <fmt/format.h>

#include "dirac/algebra/spinor.hpp"
#include "runtime/error.hpp"

namespace invert {

SpinMatrix make_gamma(int n) {
  if (n < 0 || n >= kGammaStructures)
    throw UsageError(fmt::format("the gamma structure is {}, but must be from 0 to 15", n));
  SpinMatrix matrix;
  for (int row = 0; row < kSpins; ++row) {
    const GammaEntry entry = get_structure_entry(n, row);
    const Complex<double> value = add_rotated<double>({0, 0}, entry.power, {1, 0});
    matrix(row, entry.column) = {value.re, value.im};
  }
  return matrix;
}

SpinMatrix operator*(const SpinMatrix& left, const SpinMatrix& right) {
  SpinMatrix product;
  for (int row = 0; row < kSpins; ++row) {
    for (int column = 0; column < kSpins; ++column) {
      for (int k = 0; k < kSpins; ++k) product(row, column) += left(row, k) * right(k, column);
    }
  }
  return product;
}

SpinMatrix operator*(std::complex<double> factor, SpinMatrix matrix) {
  for (std::complex<double>& entry : matrix.entries) entry *= factor;
  return matrix;
}

SpinMatrix operator+(SpinMatrix left, const SpinMatrix& right) {
  for (std::size_t i = 0; i < left.entries.size(); ++i) left.entries[i] += right.entries[i];
  return left;
}

SpinMatrix dagger(const SpinMatrix& matrix) {
  SpinMatrix adjoint;
  for (int i = 0; i < kSpins; ++i) {
    for (int j = 0; j < kSpins; ++j) adjoint(i, j) = std::conj(matrix(j, i));
  }
  return adjoint;
}

}  // namespace invert
