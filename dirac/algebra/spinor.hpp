// Spinors and the gamma matrices, in the DeGrand-Rossi basis, where g5 = diag(1, 1, -1, -1).
//
// The dslash term of a face has the projector P = 1 - g_mu (forward) or 1 + g_mu (backward). P has rank two: the upper
// two spins of P psi determine the lower two, so only those are multiplied by a link or sent to a neighbour.
// Read by nvcc: C++20 only.
#pragma once

#include "comms/coord.hpp"
#include "dirac/algebra/su3.hpp"

namespace invert {

constexpr int kSpins = 4;
constexpr int kSpinColours = kSpins * kColours;

template <class R>
using Spinor = Tensor<R, kSpins, kColours>;

template <class R>
using HalfSpinor = Tensor<R, 2, kColours>;

// Each row of a gamma matrix has one entry: i^power, in this column.
struct GammaEntry {
  int column;
  int power;
};

constexpr GammaEntry get_gamma_entry(int mu, int row) {
  constexpr GammaEntry kTable[kDims][kSpins] = {{{3, 1}, {2, 1}, {1, 3}, {0, 3}},
                                                {{3, 2}, {2, 0}, {1, 0}, {0, 2}},
                                                {{2, 1}, {3, 3}, {0, 3}, {1, 1}},
                                                {{2, 0}, {3, 0}, {0, 0}, {1, 0}}};
  return kTable[mu][row];
}

// Gamma structure n is the product of the g_mu whose bit mu is set in n, in the order x y z t.
constexpr int kGammaStructures = 16;
constexpr int kGamma5 = 15;

constexpr GammaEntry get_structure_entry(int n, int row) {
  GammaEntry product{row, 0};
  for (int mu = 0; mu < kDims; ++mu) {
    if ((n >> mu & 1) == 0) continue;
    const GammaEntry next = get_gamma_entry(mu, product.column);
    product = {next.column, product.power + next.power};
  }
  return product;
}

// The entry of the product of two gamma structures.
constexpr GammaEntry get_product_entry(int left, int right, int row) {
  const GammaEntry first = get_structure_entry(left, row);
  const GammaEntry second = get_structure_entry(right, first.column);
  return {second.column, first.power + second.power};
}

// The entry of P - 1.
constexpr GammaEntry get_projector_entry(int face, int row) {
  const GammaEntry entry = get_gamma_entry(get_face_dimension(face), row);
  return {entry.column, entry.power + (get_face_sign(face) > 0 ? 2 : 0)};
}

// g5 psi, for a spinor in a tensor of any shape.
struct Gamma5 {
  template <class T>
  INVERT_INLINE T operator()(T psi) const {
    INVERT_UNROLL
    for (int i = kSpinColours / 2; i < kSpinColours; ++i) psi[i] = decltype(psi[i].re + psi[i].re)(-1) * psi[i];
    return psi;
  }
};

// The upper two spins of P psi.
template <int Face, class R>
INVERT_INLINE HalfSpinor<R> project(const Spinor<R>& psi) {
  constexpr GammaEntry kFirst = get_projector_entry(Face, 0);
  constexpr GammaEntry kSecond = get_projector_entry(Face, 1);
  HalfSpinor<R> half;
  INVERT_UNROLL
  for (int c = 0; c < kColours; ++c) {
    half(0, c) = add_rotated(psi(0, c), kFirst.power, psi(kFirst.column, c));
    half(1, c) = add_rotated(psi(1, c), kSecond.power, psi(kSecond.column, c));
  }
  return half;
}

// Adds one colour of factor * P psi to `sum`, given the upper two spins of P psi.
template <int Face, class R, class Factor>
INVERT_INLINE void add_expanded(Spinor<R>& sum, int colour, const Factor& factor, const HalfSpinor<R>& half) {
  constexpr GammaEntry kThird = get_projector_entry(Face, 2);
  constexpr GammaEntry kFourth = get_projector_entry(Face, 3);
  sum(0, colour) = sum(0, colour) + factor * half(0, colour);
  sum(1, colour) = sum(1, colour) + factor * half(1, colour);
  sum(2, colour) = add_rotated(sum(2, colour), kThird.power, factor * half(kThird.column, colour));
  sum(3, colour) = add_rotated(sum(3, colour), kFourth.power, factor * half(kFourth.column, colour));
}

}  // namespace invert
