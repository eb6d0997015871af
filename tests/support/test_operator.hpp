// The kernel of a non-Hermitian nearest-neighbour operator with five complex components per site, on a lexicographic
// lattice. Read by nvcc: C++20 only.
//
//   out(x) = diagonal(x) in(x) + sum over the eight faces of W_face in(x + face)
#pragma once

#include "lattice/stencil/face_kernels.hpp"

namespace invert::test {

constexpr int kTestComponentCount = 5;

struct TestOperatorKernel {
  static constexpr bool kSimd = true;
  static constexpr bool kRunsControlTask = true;
  static constexpr int kPartSize = kGenericPartSize;
  static constexpr int kPartCount = (kTestComponentCount + kPartSize - 1) / kPartSize;
  static constexpr int kPaddedComponentCount = kPartCount * kPartSize;

  Precision precision;
  std::array<GatherTable, kFaces> neighbours;
  const Complex<double>* weights;  // [face][row][column], padded with zeros to kPaddedComponentCount
  FieldView diagonal;
  FieldView site_mask;  // one component: 1, and 0 on the padding sites, whose SIMD lanes gather arbitrary values
  FieldView in;
  FieldView out;
  HaloViews halos;

  template <class Visit>
  void dispatch_formats(Visit&& visit) const {
    dispatch_precision(precision, visit);
  }

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& sites, int rhs) const {
    constexpr Precision kP = F::kPrecision;
    constexpr PartLayout<kPartSize> kParts{kPartCount};
    using R = Number<kP, Sites>;
    using Part = Tensor<R, kPartSize, 1>;
    for (int out_part = 0; out_part < kPartCount; ++out_part) {
      Part sum = Part::zero();
      for (int face = 0; face < kFaces; ++face) {
        for (int in_part = 0; in_part < kPartCount; ++in_part) {
          Part neighbour = gather_tensor<kP, kPartSize>(sites, neighbours[face], kParts.select(in, rhs, in_part),
                                                        kParts.select(halos[face], rhs, in_part));
          const Complex<double>* block = weights +
                                         (face * kPaddedComponentCount + out_part * kPartSize) * kPaddedComponentCount +
                                         in_part * kPartSize;
          for (int row = 0; row < kPartSize; ++row) {
            for (int column = 0; column < kPartSize; ++column) {
              const Complex<double> weight = block[row * kPaddedComponentCount + column];
              sum[row] = add_product(sum[row], Complex<R>{make_real<R>(weight.re), make_real<R>(weight.im)},
                                     neighbour[column]);
            }
          }
        }
      }
      Part mask = load<kP, kPartSize>(sites, site_mask[0]);
      Part factor = load<kP, kPartSize>(sites, kParts.select(diagonal, 0, out_part));
      Part local = load<kP, kPartSize>(sites, kParts.select(in, rhs, out_part));
      for (int row = 0; row < kPartSize; ++row) sum[row] = add_product(mask[0].re * sum[row], factor[row], local[row]);
      store<kP>(sites, kParts.select(out, rhs, out_part), sum);
    }
  }
};

}  // namespace invert::test
