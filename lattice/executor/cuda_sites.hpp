// The GPU's work item, one site, and its memory layout.
//
// Memory is a sequence of blocks of 32 sites. The data of a site are split into chunks of 16 bytes, then 8, then 4, and
// a block is [part][chunk][site]: a warp's access to a chunk is contiguous and as wide as the hardware has.
// Read by nvcc: C++20 only.
#pragma once

#include <cuda/annotated_ptr>

#include "lattice/stencil/gather_table.hpp"
#include "lattice/storage/codec.hpp"

namespace invert {

// Whether there is a cache policy is part of the type. Where that is decided at run time, nvcc 13.0 leaves the accesses
// without one an undefined descriptor, which is an illegal instruction.
template <bool MayReadHalo, bool HasPolicy = false>
struct CudaSite {
  static constexpr bool kMayReadHalo = MayReadHalo;
  static constexpr bool kIsGpu = true;

  template <class T>
  using Number = T;
  using Packing = fixed_point::AdditivePacking;
  using HalfOperand = float;

  int index;
  bool streams = false;

  INVERT_INLINE CudaSite<MayReadHalo, true> with_streaming(bool on = true) const { return {index, on}; }

  template <class Word, int Count>
  INVERT_INLINE std::array<Word, Count> read(const SiteDataView& data) const {
    std::array<Word, Count> words;
    for_each_chunk<Word, Count>(data, [&](const auto& stored, int first) {
      const auto chunk = stored;
      INVERT_UNROLL
      for (int i = 0; i < chunk.kWords; ++i) words[first + i] = chunk.words[i];
    });
    return words;
  }

  template <class Word, std::size_t Count>
  INVERT_INLINE void write(const SiteDataView& data, const std::array<Word, Count>& words) const {
    for_each_chunk<Word, Count>(data, [&](auto& stored, int first) {
      std::remove_reference_t<decltype(stored)> chunk;
      INVERT_UNROLL
      for (int i = 0; i < chunk.kWords; ++i) chunk.words[i] = words[first + i];
      stored = chunk;
    });
  }

  // Other warps hide the latency.
  INVERT_INLINE CudaSite get_prefetch_sites() const { return *this; }
  template <class Word, int Count>
  INVERT_INLINE void prefetch(const SiteDataView& /*data*/, Prefetch /*request*/) const {}

  // fetch(site, crosses, consume) must pass the value at `site` to `consume`.
  template <class T, class Fetch>
  INVERT_INLINE void gather(const GatherTable& table, T& result, Fetch fetch) const {
    const GatherSegment segment = table.segments[index];
    fetch(CudaSite{segment.site}, segment.crosses, [&](const T& value) { result = value; });
  }

  struct Neighbours {
    const Geometry& geometry;
    Site site;

    INVERT_INLINE CudaSite get_prefetch_sites(int /*face*/) const { return {site.index}; }

    template <class T, class Fetch>
    INVERT_INLINE void gather_face(int face, T& result, Fetch fetch) const {
      const Neighbour other =
          MayReadHalo ? geometry.get_neighbour(site, face) : geometry.get_local_neighbour(site, face);
      fetch(CudaSite{other.index}, other.crosses, [&](const T& value) { result = value; });
    }
  };

  INVERT_INLINE Neighbours get_neighbours(const StencilView& stencil) const {
    return {stencil.geometry, stencil.geometry.get_site(stencil.parity, index)};
  }

 private:
  template <class Word, int Words>
  struct alignas(Words * sizeof(Word)) Chunk {
    static constexpr int kWords = Words;
    Word words[Words];
  };

  // Calls visit(chunk, its first word) for the chunks from word `First` on.
  template <class Word, int Count, int First = 0, class Visit>
  INVERT_INLINE void for_each_chunk(const SiteDataView& data, Visit visit) const {
    constexpr int kRemainingBytes = (Count - First) * sizeof(Word);
    constexpr int kWords = (kRemainingBytes >= 16 ? 16 : (kRemainingBytes >= 8 ? 8 : 4)) / sizeof(Word);
    using Stored = Chunk<Word, kWords>;
    constexpr unsigned kPartChunks = Count * kSiteBlock / kWords;
    // Counting chunks in 32 bits saves 5% of the dslash's instructions. With data.parts == 1 a site has at most 19
    // chunks, and no GPU has the memory for so many sites that they overflow.
    const auto site = static_cast<unsigned>(index);
    const unsigned skipped = data.parts * kPartChunks - kSiteBlock;
    const std::size_t first =
        data.parts == 1 ? site / kSiteBlock * skipped + site : std::size_t{site / kSiteBlock} * skipped + site;
    Stored* chunk =
        reinterpret_cast<Stored*>(data.data) + first + (data.part * kPartChunks + First * kSiteBlock / kWords);
    if constexpr (HasPolicy) {
      using Policy = cuda::access_property;
      chunk = cuda::associate_access_property(chunk, streams ? Policy(Policy::streaming{}) : Policy());
    }
    visit(*chunk, First);
    if constexpr (First + kWords < Count) for_each_chunk<Word, Count, First + kWords>(data, visit);
  }
};

}  // namespace invert
