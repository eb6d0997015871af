// Kernels that move vectors between the order of their lattice and that of its aggregates.
//
// Each aggregate has slots for its even and then for its odd sites, some of which may be empty. In aggregate order, a
// vector is a BlockArray with a block for each aggregate, a part for each chirality, and the components of that
// chirality slot by slot in its rows. Read by nvcc: C++20 only.
#pragma once

#include "dirac/algebra/storage.hpp"
#include "dirac/coarse/coarse_kernels.hpp"

namespace invert {

// An empty slot.
constexpr int kNoSite = -1;

struct SlotTable {
  std::array<int, 2> counts;  // of each parity, in one aggregate
  // [aggregate][slot]: one more than the index of the site among those of its parity, so that zero is an empty slot.
  int* entries;

  INVERT_INLINE int get_count() const { return counts[kEven] + counts[kOdd]; }
  INVERT_INLINE int get_first(int parity) const { return parity == kOdd ? counts[kEven] : 0; }
  INVERT_INLINE int get_site(int aggregate, int slot) const { return entries[aggregate * get_count() + slot] - 1; }
};

// Fills `table` and its inverse `slots` for one parity of a checkerboarded lattice. Sites 2 n and 2 n + 1 of an
// aggregate in lexicographic order have opposite parity, whatever its extents.
struct AssignSlots {
  Geometry geometry;
  int parity;
  Coord block;
  const int* aggregate_indices;  // in lexicographic order
  SlotTable table;
  int* slots;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int /*rhs*/) const {
    const Coord x = geometry.get_site(parity, site.index).x;
    int aggregate = 0;
    int position = 0;
    INVERT_UNROLL
    for (int mu = kDims - 1; mu >= 0; --mu) {
      aggregate = aggregate * (geometry.get_local_extent()[mu] / block[mu]) + x[mu] / block[mu];
      position = position * block[mu] + x[mu] % block[mu];
    }
    const int slot = aggregate_indices[aggregate] * table.get_count() + table.get_first(parity) + position / 2;
    slots[site.index] = slot;
    table.entries[slot] = site.index + 1;
  }
};

// A copy of one parity, for the aggregates from `first_aggregate` on. A site of the launch is a slot.
struct SlotCopy {
  SlotTable table;
  int parity;
  int first_aggregate;
  BlockArray blocks;  // its block 0 is `first_aggregate`
  bool into_blocks;
  Divisor by_slot_count{table.counts[parity] > 0 ? table.counts[parity] : 1};

  struct Slot {
    int site;
    BlockArray rows;
  };

  INVERT_INLINE Slot locate(int item, int rhs, int chiral_size) const {
    const int aggregate = item / by_slot_count;
    const int slot = table.get_first(parity) + item - aggregate * table.counts[parity];
    return {table.get_site(first_aggregate + aggregate, slot),
            blocks.select(aggregate, 0, rhs).skip(slot * chiral_size)};
  }
};

INVERT_INLINE Spinor<float> load_slot_spinor(const BlockArray& rows) {
  Spinor<float> psi;
  INVERT_UNROLL
  for (int i = 0; i < kSpinColours; i += 2) {
    const ComplexPair pair = rows.load_pair(i / kChiralSize * rows.part_stride + i % kChiralSize);
    psi[i] = pair.first;
    psi[i + 1] = pair.second;
  }
  return psi;
}

INVERT_INLINE void store_slot_spinor(const BlockArray& rows, const Spinor<float>& psi) {
  INVERT_UNROLL
  for (int i = 0; i < kSpinColours; i += 2)
    rows.store_pair(i / kChiralSize * rows.part_stride + i % kChiralSize, {psi[i], psi[i + 1]});
}

struct CopySpinorSlots {
  SlotCopy copy;
  Precision precision;
  FieldView field;

  template <class Visit>
  void dispatch_formats(Visit&& visit) const {
    dispatch_precision(precision, visit);
  }

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& item, int rhs) const {
    constexpr Precision kP = F::kPrecision;
    const auto [site, rows] = copy.locate(item.index, rhs, kChiralSize);
    if (site == kNoSite) {
      if (copy.into_blocks) store_slot_spinor(rows, Spinor<float>::zero());
    } else if (copy.into_blocks) {
      store_slot_spinor(rows, cast_values<float>(load_spinor<kP>(Sites{site}, field[rhs])));
    } else {
      store<kP>(Sites{site}, field[rhs], cast_values<RealOf<kP>>(load_slot_spinor(rows)));
    }
  }
};

// For a `vector` on a coarse lattice.
struct CopyCoarseSlots {
  SlotCopy copy;
  BlockArray vector;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& item, int rhs) const {
    const int chiral_size = vector.column_stride / 2;
    const auto [site, rows] = copy.locate(item.index, rhs, chiral_size);
    for (int chirality = 0; chirality < 2; ++chirality) {
      const BlockArray slot = rows.select(0, chirality);
      const BlockArray components = vector.select(site == kNoSite ? 0 : site, 0, rhs).skip(chirality * chiral_size);
      for (int row = 0; row < chiral_size; row += 2) {
        if (copy.into_blocks) {
          slot.store_pair(row, site == kNoSite ? ComplexPair{} : components.load_pair<false>(row));
        } else if (site != kNoSite) {
          components.store_pair(row, slot.load_pair(row));
        }
      }
    }
  }
};

// Z4 noise on the even sites, which depends only on the global site and first_rhs + rhs.
struct FillSpinorNoise {
  Geometry geometry;
  Precision precision;
  FieldView out;
  int first_rhs;

  template <class Visit>
  void dispatch_formats(Visit&& visit) const {
    dispatch_precision(precision, visit);
  }

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& site, int rhs) const {
    RandomStream random(kTestVectorSeed, RandomUse::kTestVectors,
                        geometry.get_global_index(geometry.get_site(kEven, site.index).x), first_rhs + rhs);
    store<F::kPrecision>(site, out[rhs], cast_values<RealOf<F::kPrecision>>(random.draw_z4<kSpinColours>()));
  }
};

}  // namespace invert
