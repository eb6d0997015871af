// Kernels that fill and read halos without transforming them. Read by nvcc: C++20 only.
#pragma once

#include <cstring>

#include "lattice/executor/kernel.hpp"

namespace invert {

// The tensor that `table` selects for each site: from `halo` where the step crosses a face, and otherwise from `local`.
// The lanes that pad a block receive arbitrary values.
template <Precision P, int Rows, int Cols = 1, class Sites>
INVERT_INLINE auto gather_tensor(const Sites& sites, const GatherTable& table, const SiteDataView& local,
                                 const SiteDataView& halo) {
  decltype(load_scaled<P, Rows, Cols>(sites, local)) result;
  sites.gather(table, result, [&](const Sites& from, bool crosses, auto consume) INVERT_INLINE_LAMBDA {
    consume(load_scaled<P, Rows, Cols>(from, {crosses ? halo.data : local.data, local.part, local.parts}));
  });
  return result.factor * result.tensor;
}

// Copies the face sites of `in` to the send buffers. `sources` and `starts` are those of a Stencil.
template <int Size>
struct PackFaces {
  static constexpr bool kSimd = true;
  static constexpr bool kRunsControlTask = true;

  PartLayout<Size> parts;
  Precision precision;
  GatherTable sources;
  std::array<int, kFaces + 1> starts;
  FieldView in;
  HaloViews send_buffers;

  template <class Visit>
  void dispatch_formats(Visit&& visit) const {
    dispatch_precision(precision, visit);
  }

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& sites, int rhs) const {
    int face = 0;
    while (sites.index >= starts[face + 1]) ++face;
    for (int part = 0; part < parts.get_count(); ++part) {
      const SiteDataView source = parts.select(in, rhs, part);
      store<F::kPrecision>(Sites{sites.index - starts[face]}, parts.select(send_buffers[face], rhs, part),
                           gather_tensor<F::kPrecision, Size>(sites, sources, source, source));
    }
  }
};

// Copies raw words to the send buffers or from the halos, to time or test a transport alone. A "site" is a block of
// `block_words` words, and each face from `first_face` on has `block_count` of them.
struct CopyFaceWords {
  std::uint64_t* words;  // [face - first_face][block][word]
  int first_face;
  int block_count;
  int block_words;
  HaloViews send_buffers;
  HaloViews halos;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& item, int /*rhs*/) const {
    const int face = first_face + item.index / block_count;
    const bool sends = static_cast<bool>(send_buffers[face]);
    std::uint64_t* const local = words + item.index * block_words;
    std::uint64_t* const halo = reinterpret_cast<std::uint64_t*>((sends ? send_buffers : halos)[face].data) +
                                item.index % block_count * block_words;
    if (block_words == 1) {
      *(sends ? halo : local) = *(sends ? local : halo);
    } else {
      memcpy(sends ? halo : local, sends ? local : halo, block_words * sizeof(std::uint64_t));
    }
  }
};

}  // namespace invert
