// Inner products with, and linear combinations of, several vectors in one pass. A vector is a Field, or a BlockArray
// with one column for each right-hand side. Read by nvcc: C++20 only.
#pragma once

#include "lattice/blas_kernels.hpp"
#include "lattice/dense/block_array.hpp"

namespace invert {

constexpr int kMaxTermCount = 17;

// The vectors x_0 ... x_(count - 1), which have the layout of the kernel's other vector.
struct Terms {
  std::array<std::byte*, kMaxTermCount> data;
  int count;
  const Complex<double>* coefficients;  // [rhs][term]; a term with coefficient zero is not read

  INVERT_INLINE bool is_zero(int rhs, int term) const {
    return get_coefficient(rhs, term).re == 0 && get_coefficient(rhs, term).im == 0;
  }
  INVERT_INLINE const Complex<double>& get_coefficient(int rhs, int term) const {
    return coefficients[rhs * count + term];
  }
};

// Sums <x_i, y>. Its right-hand side is x.count * (that of the fields) + i.
template <int Size>
struct FieldInnerProducts : SiteLocalKernel<Size> {
  Terms x;
  FieldView y;

  template <class F, class Sites>
  INVERT_INLINE auto operator()(F /*formats*/, const Sites& sites, int task) const {
    using R = Number<F::kPrecision, Sites>;
    const int rhs = task / x.count;
    const FieldView term{x.data[task % x.count], y.rhs_bytes};
    Complex<R> sum{R(0), R(0)};
    for (int part = 0; part < this->parts.get_count(); ++part) {
      auto left = load_scaled<F::kPrecision, Size>(sites, this->parts.select(term, rhs, part));
      auto right = load_scaled<F::kPrecision, Size>(sites, this->parts.select(y, rhs, part));
      sum = sum + left.factor * (right.factor * inner(left.tensor, right.tensor));
    }
    return std::array{sum.re, sum.im};
  }
};

// out = sum c_i x_i, or out += that, where `out` may have a higher precision. Sums |out|^2.
template <int Size>
struct CombineFields {
  static constexpr bool kSimd = true;
  PartLayout<Size> parts;
  Precision out_precision;
  Precision x_precision;
  Terms x;
  std::size_t x_rhs_bytes;
  FieldView out;
  bool accumulates;

  template <class Visit>
  void dispatch_formats(Visit&& visit) const {
    select_precision(out_precision, [&]<Precision P>(std::integral_constant<Precision, P> /*precision*/) {
      select_constant<Precision::kHalf, std::min(Precision::kSingle, P), P>(
          x_precision, [&](auto q) { visit(Formats<P, decltype(q)::value>{}); });
    });
  }

  template <class F, class Sites>
  INVERT_INLINE auto operator()(F /*formats*/, const Sites& sites, int rhs) const {
    using R = Number<F::kPrecision, Sites>;
    R norm(0);
    for (int part = 0; part < parts.get_count(); ++part) {
      auto sum = Tensor<R, Size, 1>::zero();
      if (accumulates) sum = load<F::kPrecision, Size>(sites, parts.select(out, rhs, part));
      for (int term = 0; term < x.count; ++term) {
        if (x.is_zero(rhs, term)) continue;
        auto value = load<F::kOther, Size>(sites, parts.select({x.data[term], x_rhs_bytes}, rhs, part));
        sum =
            add_multiple(sum, x.get_coefficient(rhs, term), make_scaled(cast_values<typename F::Widest>(value), One{}));
      }
      store<F::kPrecision>(sites, parts.select(out, rhs, part), sum);
      norm = norm + norm2(sum);
    }
    return std::array{norm};
  }
};

// The work item of a kernel on blocks in single precision: two pairs of entries in one column.
struct BlockVectorKernel {
  static constexpr int kItemSize = 4;
  BlockArray y;
  Terms x;

  INVERT_INLINE std::int64_t get_offset(int item, int rhs) const {
    const int block_items = y.column_stride / kItemSize;
    return item / block_items * y.block_stride + rhs * y.column_stride + item % block_items * kItemSize;
  }
  static INVERT_INLINE Tensor<float, kItemSize, 1> load_item(std::byte* data, std::int64_t offset) {
    const ComplexPair low = BlockArray{data}.load_pair<false>(offset);
    const ComplexPair high = BlockArray{data}.load_pair<false>(offset + 2);
    return {{low.first, low.second, high.first, high.second}};
  }
};

// As FieldInnerProducts.
struct BlockInnerProducts : BlockVectorKernel {
  template <class F, class Sites>
  INVERT_INLINE std::array<float, 2> operator()(F /*formats*/, const Sites& item, int task) const {
    const std::int64_t offset = get_offset(item.index, task / x.count);
    const Complex<float> product = inner(load_item(x.data[task % x.count], offset), load_item(y.data, offset));
    return {product.re, product.im};
  }
};

// As CombineFields, for `y`.
struct CombineBlocks : BlockVectorKernel {
  bool accumulates;

  template <class F, class Sites>
  INVERT_INLINE std::array<float, 1> operator()(F /*formats*/, const Sites& item, int rhs) const {
    const std::int64_t offset = get_offset(item.index, rhs);
    auto sum = accumulates ? load_item(y.data, offset) : Tensor<float, kItemSize, 1>::zero();
    for (int term = 0; term < x.count; ++term) {
      if (!x.is_zero(rhs, term))
        sum = add_multiple(sum, x.get_coefficient(rhs, term), make_scaled(load_item(x.data[term], offset), One{}));
    }
    y.store_pair(offset, {sum[0], sum[1]});
    y.store_pair(offset + 2, {sum[2], sum[3]});
    return {norm2(sum)};
  }
};

}  // namespace invert
