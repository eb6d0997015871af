// A kernel is a plain struct of arguments, whose call operator processes one work item for one right-hand side. It is
// compiled for every executor by INVERT_INSTANTIATE_KERNEL (instantiate.hpp). Read by nvcc: C++20 only.
//
//   operator()(Formats, Sites, int rhs)   returns nothing, or an array of terms to be summed over all sites
//
// The other members are optional:
//
//   dispatch_formats(visit)    calls visit(Formats<...>{}) for the formats of its fields. Its calls are the list of
//                              what gets compiled; the default is double precision
//   should_skip(int rhs)       true for a right-hand side that is masked out
//   kSimd                      a CPU may pass a vector of sites rather than one
//   kRunsControlTask           a GPU runs the ControlTask of a launch in an extra block, rather than before it
//   kHasHaloVariant            a GPU compiles it a second time, for launches that read halos
//   kUsesIntegerProducts       it is also compiled for AVX-512 VNNI
//   CpuFormats<F, Sites>       the formats that a CPU instantiates in place of F
//   get_min_resident_blocks(Precision)   blocks per GPU multiprocessor, which caps the registers of a thread
//
// Tensors in SIMD kernels are not declared const, since GCC then keeps them in memory.
#pragma once

#include <algorithm>

#include "lattice/stencil/gather_table.hpp"
#include "lattice/storage/codec.hpp"

namespace invert {

constexpr int kMaxSumCount = 5;  // of a kernel, for each right-hand side

// `Other` is for kernels that mix two precisions, and `Variant` for any further compile-time choice.
template <Precision P, Precision Other = P, int Variant = 0>
struct Formats {
  static constexpr Precision kPrecision = P;
  static constexpr Precision kOther = Other;
  static constexpr int kVariant = Variant;
  // The widest real type determines the number of SIMD lanes.
  using Widest = RealOf<std::max(P, Other)>;
};

// Not inline, so that no instruction set's copy of it can serve another.
[[noreturn]] void throw_not_instantiated(int value);

// Calls visit(constant) with the one of `Options` that equals `value`.
template <auto... Options, class Value, class Visit>
void select_constant(Value value, Visit&& visit) {
  const bool found = ((value == Options && (visit(std::integral_constant<Value, Options>{}), true)) || ...);
  if (!found) throw_not_instantiated(static_cast<int>(value));
}

template <class Visit>
void select_precision(Precision precision, Visit&& visit) {
  select_constant<Precision::kHalf, Precision::kSingle, Precision::kDouble>(precision, visit);
}

template <class Visit>
void dispatch_precision(Precision precision, Visit&& visit) {
  select_precision(precision, [&](auto p) { visit(Formats<decltype(p)::value>{}); });
}

template <class Kernel, class Visit>
void dispatch_formats(const Kernel& kernel, Visit&& visit) {
  if constexpr (requires { kernel.dispatch_formats(visit); }) {
    kernel.dispatch_formats(visit);
  } else {
    visit(Formats<Precision::kDouble>{});
  }
}

template <class Kernel>
INVERT_INLINE bool should_skip(const Kernel& kernel, int rhs) {
  if constexpr (requires { kernel.should_skip(rhs); }) {
    return kernel.should_skip(rhs);
  } else {
    return false;
  }
}

// The tensor of a site is stored in parts, each encoded on its own. Kernels for arbitrary fields are compiled for two
// part sizes: a whole tensor of kWholePartSize complex components, and any number of parts of kGenericPartSize.
constexpr int kWholePartSize = 12;
constexpr int kGenericPartSize = 2;

template <int Size>
struct PartLayout {
  int part_count = 1;

  INVERT_INLINE int get_count() const { return Size == kGenericPartSize ? part_count : 1; }
  INVERT_INLINE SiteDataView select(const FieldView& field, int rhs, int part) const {
    return {field[rhs].data, part, get_count()};
  }
};

// A strided array in device memory: one member of a struct that exists for each right-hand side.
template <class T>
struct PerRhs {
  T* first = nullptr;
  int stride = 0;  // bytes

  INVERT_INLINE explicit operator bool() const { return first != nullptr; }
  INVERT_INLINE T& operator[](int rhs) const {
    using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
    return *reinterpret_cast<T*>(reinterpret_cast<Byte*>(first) + std::ptrdiff_t{rhs} * stride);
  }
};

// The coefficients of out = result * (an operator's result) + addend * (another field).
struct Weights {
  double result = 1;
  double addend = 0;
};

// Without `active` flags, no right-hand side is masked out.
INVERT_INLINE bool is_inactive(const PerRhs<const int>& active, int rhs) { return active && active[rhs] == 0; }

}  // namespace invert
