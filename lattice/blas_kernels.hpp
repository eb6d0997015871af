// Kernels that process each site of arbitrary fields on its own, one part of `Size` components at a time.
// Read by nvcc: C++20 only.
#pragma once

#include "lattice/executor/kernel.hpp"
#include "lattice/random.hpp"

namespace invert {

// sum + weight x, for a tensor `x` as load_scaled returns it.
template <class R, int Rows, int Cols, class Stored>
INVERT_INLINE Tensor<R, Rows, Cols> add_multiple(Tensor<R, Rows, Cols> sum, const Complex<double>& weight,
                                                 const Stored& x) {
  const Complex<R> factor{x.factor * make_real<R>(weight.re), x.factor * make_real<R>(weight.im)};
  INVERT_UNROLL
  for (int i = 0; i < Rows * Cols; ++i) sum[i] = add_product(sum[i], factor, x.tensor[i]);
  return sum;
}

// The arguments that all kernels in one precision have.
template <int Size>
struct SiteLocalKernel {
  static constexpr bool kSimd = true;

  PartLayout<Size> parts;
  Precision precision;

  template <class Visit>
  void dispatch_formats(Visit&& visit) const {
    dispatch_precision(precision, visit);
  }
};

// to = scale[rhs] Transform(from), or to += that, between any two precisions.
template <int Size, class Transform = std::identity>
struct Convert {
  static constexpr bool kSimd = true;

  PartLayout<Size> parts;
  Precision to_precision;
  Precision from_precision;
  FieldView to;
  FieldView from;
  bool accumulates;
  std::array<double, kMaxRhsCount> scale;  // zero skips the right-hand side

  template <class Visit>
  void dispatch_formats(Visit&& visit) const {
    select_precision(to_precision, [&](auto p) {
      select_precision(from_precision, [&](auto q) { visit(Formats<decltype(p)::value, decltype(q)::value>{}); });
    });
  }

  INVERT_INLINE bool should_skip(int rhs) const { return scale[rhs] == 0; }

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& sites, int rhs) const {
    using Widest = F::Widest;
    const typename Sites::template Number<Widest> factor(static_cast<Widest>(scale[rhs]));
    for (int part = 0; part < parts.get_count(); ++part) {
      const SiteDataView out = parts.select(to, rhs, part);
      auto value =
          Transform{}(factor * cast_values<Widest>(load<F::kOther, Size>(sites, parts.select(from, rhs, part))));
      if (accumulates) value = value + cast_values<Widest>(load<F::kPrecision, Size>(sites, out));
      store<F::kPrecision>(sites, out, cast_values<RealOf<F::kPrecision>>(value));
    }
  }
};

// y += a[rhs] x
template <int Size>
struct Axpy : SiteLocalKernel<Size> {
  FieldView x;
  FieldView y;
  std::array<Complex<double>, kMaxRhsCount> a;  // zero skips the right-hand side

  INVERT_INLINE bool should_skip(int rhs) const { return a[rhs].re == 0 && a[rhs].im == 0; }

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& sites, int rhs) const {
    constexpr Precision kP = F::kPrecision;
    for (int part = 0; part < this->parts.get_count(); ++part) {
      const SiteDataView out = this->parts.select(y, rhs, part);
      store<kP>(sites, out,
                add_multiple(load<kP, Size>(sites, out), a[rhs],
                             load_scaled<kP, Size>(sites, this->parts.select(x, rhs, part))));
    }
  }
};

// Sums |y|^2 and, if `x` is given, <x, y>.
template <int Size>
struct InnerProduct : SiteLocalKernel<Size> {
  FieldView x;
  FieldView y;

  template <class F, class Sites>
  INVERT_INLINE auto operator()(F /*formats*/, const Sites& sites, int rhs) const {
    using R = Number<F::kPrecision, Sites>;
    R norm(0);
    Complex<R> product{R(0), R(0)};
    for (int part = 0; part < this->parts.get_count(); ++part) {
      auto value = load<F::kPrecision, Size>(sites, this->parts.select(y, rhs, part));
      norm = norm + norm2(value);
      if (x) product = product + inner(load<F::kPrecision, Size>(sites, this->parts.select(x, rhs, part)), value);
    }
    return std::array{norm, product.re, product.im};
  }
};

// The update that follows the application of an operator A to `in`:
//
//   out = weights.result A in + weights.addend axpy_input
//
// The sums are |out|^2 and, if there is a `dot_input` and no `axpy_input`, <dot_input, out> and <in, out>.
struct VectorUpdate {
  FieldView out;
  Weights weights;
  PerRhs<const Weights> rhs_weights;  // replaces `weights`
  FieldView axpy_input;               // may be `out`; not read where its weight is zero
  FieldView dot_input;
  PerRhs<const int> active;
};

// A VectorUpdate as a kernel of its own, for `result` = A `in`.
template <int Size>
struct UpdateVector : SiteLocalKernel<Size> {
  FieldView in;
  FieldView result;
  VectorUpdate update;

  INVERT_INLINE bool should_skip(int rhs) const { return is_inactive(update.active, rhs); }

  template <class F, class Sites>
  INVERT_INLINE auto operator()(F /*formats*/, const Sites& sites, int rhs) const {
    using R = Number<F::kPrecision, Sites>;
    const Weights& weights = update.rhs_weights ? update.rhs_weights[rhs] : update.weights;
    R norm(0);
    Complex<R> first{R(0), R(0)};
    Complex<R> second = first;
    for (int part = 0; part < this->parts.get_count(); ++part) {
      const auto load_part = [&](const FieldView& field) INVERT_INLINE_LAMBDA {
        return load<F::kPrecision, Size>(sites, this->parts.select(field, rhs, part));
      };
      auto out = make_real<R>(weights.result) * load_part(result);
      if (weights.addend != 0) out = out + make_real<R>(weights.addend) * load_part(update.axpy_input);
      store<F::kPrecision>(sites, this->parts.select(update.out, rhs, part), out);
      norm = norm + norm2(out);
      if (!update.dot_input) continue;
      first = first + inner(load_part(update.dot_input), out);
      second = second + inner(load_part(in), out);
    }
    return std::array{norm, first.re, first.im, second.re, second.im};
  }
};

// Copies one right-hand side in double precision to or from `values`, indexed [site, x fastest][component].
template <int Size>
struct TransferSites {
  PartLayout<Size> parts;
  Geometry geometry;
  int subset;
  int component_count;
  FieldView field;
  Complex<double>* values;
  bool into_field;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int /*rhs*/) const {
    Complex<double>* const components =
        values +
        to_lexicographic(geometry.get_coordinates(subset, site.index), geometry.get_local_extent()) * component_count;
    for (int part = 0; part < parts.get_count(); ++part) {
      auto tensor =
          into_field ? Tensor<double, Size, 1>::zero() : load<F::kPrecision, Size>(site, parts.select(field, 0, part));
      INVERT_UNROLL
      for (int i = 0; i < Size; ++i) {
        if (part * Size + i >= component_count) continue;
        if (into_field) {
          tensor[i] = components[part * Size + i];
        } else {
          components[part * Size + i] = tensor[i];
        }
      }
      if (into_field) store<F::kPrecision>(site, parts.select(field, 0, part), tensor);
    }
  }
};

// Gaussian noise in double precision, which depends only on `key`, the global site and first_rhs + rhs.
template <int Size>
struct FillGaussianNoise {
  PartLayout<Size> parts;
  Geometry geometry;
  int subset;
  int component_count;
  FieldView field;
  std::uint64_t key;
  int first_rhs;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int rhs) const {
    RandomStream random(key, RandomUse::kNoiseSource,
                        geometry.get_global_index(geometry.get_coordinates(subset, site.index)), first_rhs + rhs);
    for (int part = 0; part < parts.get_count(); ++part) {
      auto tensor = Tensor<double, Size, 1>::zero();
      for (int i = 0; i < Size && part * Size + i < component_count; ++i) tensor[i] = random.draw_gaussian();
      store<F::kPrecision>(site, parts.select(field, rhs, part), tensor);
    }
  }
};

}  // namespace invert
