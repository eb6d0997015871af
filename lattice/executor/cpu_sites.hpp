// The CPU's work item, `Lanes` consecutive sites, and its memory layout.
//
// Memory is a sequence of blocks, each of as many sites as one SIMD vector has words: [block][part][word][site].
#pragma once

#include "lattice/executor/simd_pairs.hpp"
#include "lattice/stencil/gather_table.hpp"
#include "lattice/storage/codec.hpp"
#include "runtime/cache_line.hpp"

namespace invert {

template <int VectorBytes, int Lanes, bool IsNontemporal = false>
struct CpuSites {
  static constexpr bool kMayReadHalo = true;
  static constexpr bool kIsGpu = false;
  static constexpr int kVectorBytes = VectorBytes;

  template <class T>
  using Number = std::conditional_t<Lanes == 1, T, Simd<T, Lanes>>;
  using Packing = fixed_point::Int16PairPacking;
  using HalfOperand = Paired<Lanes>;

  int index;  // of the first site; a multiple of Lanes

  template <class Word, int Count>
  INVERT_INLINE std::array<Number<Word>, Count> read(const SiteDataView& data) const {
    const std::byte* first = get_address<Word, Count>(data);
    std::array<Number<Word>, Count> words;
    INVERT_UNROLL
    for (int i = 0; i < Count; ++i) words[i] = *reinterpret_cast<const Number<Word>*>(first + i * kStride);
    return words;
  }

  template <class Word, std::size_t Count>
  INVERT_INLINE void write(const SiteDataView& data, const std::array<Number<Word>, Count>& words) const {
    std::byte* first = get_address<Word, Count>(data);
    INVERT_UNROLL
    for (std::size_t i = 0; i < Count; ++i) {
      if constexpr (IsNontemporal) {
        store_nontemporal(first + i * kStride, cast_bits<float>(words[i]));
      } else {
        *reinterpret_cast<Number<Word>*>(first + i * kStride) = words[i];
      }
    }
  }

  INVERT_INLINE CpuSites with_streaming(bool /*on*/ = true) const { return *this; }
  INVERT_INLINE CpuSites<VectorBytes, Lanes, true> with_nontemporal_stores() const { return {index}; }
  INVERT_INLINE CpuSites get_prefetch_sites() const { return {index + kPrefetchDistance * Lanes}; }

  // A read prefetch targets L2, which allows more outstanding requests than L1.
  template <class Word, int Count>
  INVERT_INLINE void prefetch(const SiteDataView& data, Prefetch request) const {
    const std::byte* first = get_address<Word, Count>(data);
    INVERT_UNROLL
    for (int byte = 0; byte < Count * VectorBytes; byte += int{kCacheLineBytes}) {
      if (byte * request.segment_count / (Count * VectorBytes) != request.segment) continue;
      request.for_writing ? __builtin_prefetch(first + byte, 1, 3) : __builtin_prefetch(first + byte, 0, 2);
    }
  }

  // Fills `result` from this item's entry of `table`. fetch(sites, crosses, consume) must pass the value at `sites` to
  // `consume`.
  template <class T, class Fetch>
  INVERT_INLINE void gather(const GatherTable& table, T& result, Fetch fetch) const {
    gather_segments(table, table.segments + get_item(), result, fetch);
  }

  struct Neighbours {
    GatherTable table;
    const GatherSegment* first;

    // The first source vector of the item kPrefetchDistance later.
    INVERT_INLINE CpuSites get_prefetch_sites(int face) const {
      return {first[kPrefetchDistance * kFaces + face].site};
    }

    template <class T, class Fetch>
    INVERT_INLINE void gather_face(int face, T& result, Fetch fetch) const {
      gather_segments(table, first + face, result, fetch);
    }
  };

  INVERT_INLINE Neighbours get_neighbours(const StencilView& stencil) const {
    return {stencil.table, stencil.table.segments + get_item() * kFaces};
  }

 private:
  static constexpr std::ptrdiff_t kStride = VectorBytes;

  INVERT_INLINE std::size_t get_item() const { return static_cast<unsigned>(index) / Lanes; }

  template <class Word, int Count>
  INVERT_INLINE std::byte* get_address(const SiteDataView& data) const {
    constexpr unsigned kBlockSites = VectorBytes / sizeof(Word);
    const std::size_t block = static_cast<unsigned>(index) / kBlockSites;
    const std::size_t lane = unsigned{Lanes} == kBlockSites ? 0 : static_cast<unsigned>(index) % kBlockSites;
    std::byte* first = data.data + (block * data.parts + data.part) * Count * VectorBytes + lane * sizeof(Word);
    asm("" : "+r"(first));  // one base register, rather than an address computed and spilled for each word
    return first;
  }

  // Each branch stores its own result: a value that is live where branches join would be copied once more.
  template <class T, class Fetch>
  static INVERT_INLINE void gather_segments(const GatherTable& table, const GatherSegment* segment, T& result,
                                            Fetch fetch) {
    const auto* shuffles = reinterpret_cast<const Shuffle<VectorBytes / 4>*>(table.shuffles);
    const auto merge_segment = [&](auto combine) INVERT_INLINE_LAMBDA {
      fetch(CpuSites{segment->site}, segment->crosses,
            [&](const T& value) INVERT_INLINE_LAMBDA { combine_vectors(result, value, combine); });
    };
    if (segment->shuffle == 0) return merge_segment([](const auto& /*old*/, auto x) { return x; });
    merge_segment([shuffle = shuffles[segment->shuffle]](const auto& /*old*/, auto x) { return shuffle(x); });
    while (segment->next != 0) {
      segment = table.segments + segment->next;
      merge_segment([shuffle = shuffles[segment->shuffle]](auto old, auto x) { return shuffle.blend(old, x); });
    }
  }
};

}  // namespace invert
