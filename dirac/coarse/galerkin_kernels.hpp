// The Wilson matrix without its twist applied to the columns of P, with the terms kept apart by the aggregate that they
// come from. Read by nvcc: C++20 only.
#pragma once

#include "dirac/coarse/aggregation_kernels.hpp"
#include "dirac/wilson/clover_kernels.hpp"
#include "dirac/wilson/hop_factors.hpp"
#include "lattice/dense/column_lanes.hpp"

namespace invert {

// Finds both chiralities of a test vector at a site, in P or in a halo. The halos have one right-hand side for each.
struct BasisView {
  Geometry geometry;
  BlockArray basis;
  std::array<const int*, 2> slots;
  int slot_count;
  Divisor by_slot_count{slot_count};

  static constexpr std::size_t kHaloSiteBytes = kSpinColours / 2 * sizeof(HalfPair);

  INVERT_INLINE BlockArray select_site(int parity, int site, int vector) const {
    const int aggregate = slots[parity][site] / by_slot_count;
    return basis.select(aggregate, 0, vector).skip((slots[parity][site] - aggregate * slot_count) * kChiralSize);
  }
  INVERT_INLINE BlockArray select_halo_site(const HaloViews& halos, int face, const Coord& x, int vector) const {
    const auto column_stride = static_cast<int>(halos[face].rhs_bytes / kHaloSiteBytes * kSpinColours);
    return BlockArray{halos[face][vector].data, true, column_stride, kSpinColours, kChiralSize}.select(
        geometry.get_face_index(x, get_face_dimension(face)));
  }
};

// The sites starts[f] ... starts[f + 1] - 1 of the launch are those of face f.
struct PackBasis {
  BasisView view;
  std::array<int, kFaces + 1> starts;
  HaloViews send_buffers;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& item, int vector) const {
    int face = 0;
    while (item.index >= starts[face + 1]) ++face;
    const int mu = get_face_dimension(face);
    Coord extent = view.geometry.get_local_extent();
    extent[mu] = 1;
    Coord x = from_lexicographic(item.index - starts[face], extent);
    x[mu] = get_face_sign(face) > 0 ? view.geometry.get_local_extent()[mu] - 1 : 0;
    store_slot_spinor(view.select_halo_site(send_buffers, face, x, vector),
                      load_slot_spinor(view.select_site(Geometry::get_parity(x), view.geometry.get_index(x), vector)));
  }
};

// A site of the launch is a slot of the aggregates from `first_aggregate` on, and a right-hand side is the test
// vectors in one ColumnLanes. The two chiralities of vector j give the columns j and vector_count + j of `images`.
struct ApplyWilsonToBasis {
  BasisView view;
  HaloViews halos;
  SlotTable table;
  int vector_count;
  Coord block;
  std::array<Divisor, kDims> by_block;
  LinkFormat format;
  std::array<std::byte*, 2> links;
  std::array<FieldView, 2> clover;
  float kappa;
  HopFactors<float> factors;

  // The rows of `images` begin with the terms from within the aggregate, in the order of its slots. The terms across
  // face f follow from row face_rows[f] on, and `face_basis` receives P at their sites, in the same rows less
  // face_rows[0]. A face without rows leads back into the same aggregate.
  std::array<int, kFaces + 1> face_rows;
  int first_aggregate;
  BlockArray images;
  BlockArray face_basis;

  template <class Visit>
  void dispatch_formats(Visit&& visit) const {
    dispatch_link_format(format, visit);
  }

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& item, int group) const {
    constexpr int kLanes = get_column_lane_count(Sites::kIsGpu);
    const int vector = std::min(group * kLanes, vector_count - kLanes);  // the last group may overlap the one before
    const int aggregate = item.index / view.by_slot_count;
    const int slot = item.index - aggregate * view.slot_count;
    const int index = table.get_site(first_aggregate + aggregate, slot);
    Images inside{Spinor<R>::zero(), Spinor<R>::zero()};
    if (index != kNoSite) add_terms<F>(inside, Sites{index}, aggregate, slot, vector);
    store_images(inside, aggregate, slot * kChiralSize, vector);
  }

 private:
  using R = ColumnLanes;
  using Images = std::array<Spinor<R>, 2>;  // of each chirality

  static INVERT_INLINE Spinor<R> load_basis(const BlockArray& rows) {
    Spinor<R> psi;
    INVERT_UNROLL
    for (int i = 0; i < kSpinColours; i += 2) {
      auto pair = load_column_lanes<true>(rows, i / kChiralSize * rows.part_stride + i % kChiralSize);
      psi[i] = pair[0];
      psi[i + 1] = pair[1];
    }
    return psi;
  }

  static INVERT_INLINE void store_rows(const BlockArray& rows, const Spinor<R>& psi) {
    INVERT_UNROLL
    for (int i = 0; i < kSpinColours; i += 2)
      store_column_lanes(rows, i / kChiralSize * rows.part_stride + i % kChiralSize, psi[i], psi[i + 1]);
  }

  INVERT_INLINE void store_images(const Images& values, int aggregate, int row, int vector) const {
    INVERT_UNROLL
    for (int chirality = 0; chirality < 2; ++chirality)
      store_rows(images.select(aggregate, 0, chirality * vector_count + vector).skip(row), values[chirality]);
  }

  template <class Real>
  static INVERT_INLINE Complex<R> broadcast(const Complex<Real>& z) {
    return {R(static_cast<float>(z.re)), R(static_cast<float>(z.im))};
  }

  static INVERT_INLINE Spinor<R> select_chirality(Spinor<R> psi, int chirality) {
    INVERT_UNROLL
    for (int i = 0; i < kChiralSize; ++i) psi[(1 - chirality) * kChiralSize + i] = {R(-0.F), R(-0.F)};
    return psi;
  }

  template <Precision P, int Chirality, class Sites>
  INVERT_INLINE Spinor<R> apply_diagonal(const Sites& sites, int parity, const Spinor<R>& psi) const {
    Spinor<R> result = select_chirality(psi, Chirality);
    if (!clover[parity]) return result;
    auto stored = load<P, kChiralSize, 3>(sites, clover[parity][Chirality]);
    PackedHermitian<R> matrix;
    INVERT_UNROLL
    for (int i = 0; i < kCloverBlockSize; ++i) matrix[i] = broadcast(stored[i]);
    multiply_chirality<Chirality>(result, One{}, matrix, psi);
    return result;
  }

  template <class F, class Sites>
  INVERT_INLINE void add_terms(Images& inside, const Sites& sites, int aggregate, int slot, int vector) const {
    const int parity = slot < table.counts[kEven] ? kEven : kOdd;
    const Site site = view.geometry.get_site(parity, sites.index);
    const BlockArray own = view.basis.select(first_aggregate + aggregate, 0, vector).skip(slot * kChiralSize);
    auto psi = load_basis(own);
    inside = {apply_diagonal<F::kPrecision, 0>(sites, parity, psi),
              apply_diagonal<F::kPrecision, 1>(sites, parity, psi)};

    Coord position;
    INVERT_UNROLL
    for (int mu = 0; mu < kDims; ++mu) position[mu] = site.x[mu] - site.x[mu] / by_block[mu] * block[mu];
    for_each_face([&](auto face) INVERT_INLINE_LAMBDA {
      constexpr int kFace = decltype(face)::value;
      constexpr int kMu = get_face_dimension(kFace);
      auto products = multiply_link<F, kFace>(sites, site, parity, vector);
      const auto add_hop = [&](Images& sums) INVERT_INLINE_LAMBDA {
        INVERT_UNROLL
        for (int i = 0; i < 2 * kColours; ++i)
          add_expanded<kFace>(sums[i / kColours], i % kColours, One{}, products[i / kColours]);
      };
      if (position[kMu] != (get_face_sign(kFace) > 0 ? block[kMu] - 1 : 0) || face_rows[kFace] == face_rows[kFace + 1])
        return add_hop(inside);
      int face_index = 0;
      INVERT_UNROLL
      for (int nu = kDims - 1; nu >= 0; --nu)
        face_index = nu == kMu ? face_index : face_index * block[nu] + position[nu];
      const int row = face_rows[kFace] + face_index * kChiralSize;
      Images across{Spinor<R>::negative_zero(), Spinor<R>::negative_zero()};
      add_hop(across);
      store_images(across, aggregate, row, vector);
      store_rows(face_basis.select(aggregate, 0, vector).skip(row - face_rows[0]), load_basis(own));
    });
  }

  // The upper spins of -kappa U_face P_face psi(x + face), for each chirality of psi.
  template <class F, int Face, class Sites>
  INVERT_INLINE std::array<HalfSpinor<R>, 2> multiply_link(const Sites& sites, const Site& site, int parity,
                                                           int vector) const {
    using Real = RealOf<F::kPrecision>;
    constexpr int kMu = get_face_dimension(Face);
    const Neighbour neighbour = view.geometry.get_local_neighbour(site, Face);
    auto psi = load_basis(neighbour.crosses && view.geometry.is_partitioned(kMu)
                              ? view.select_halo_site(halos, Face, site.x, vector)
                              : view.select_site(1 - parity, neighbour.index, vector));
    auto link = load_link<F::kPrecision, Real, F::kVariant>(sites, {links[parity], Face, kFaces});
    const Real weight =
        link.factor * Real(-kappa * (kMu == kTime ? factors.get_time_factor(Face, neighbour.crosses) : 1));
    const Complex<Real> phase{factors.third_row[Face].re, factors.third_row[Face].im};
    std::array<HalfSpinor<R>, 2> halves{project<Face>(select_chirality(psi, 0)),
                                        project<Face>(select_chirality(psi, 1))};
    std::array<HalfSpinor<R>, 2> products;
    INVERT_UNROLL
    for (int entry = 0; entry < Link::kSize; ++entry) {
      const int row = entry / kColours;
      const int column = entry % kColours;
      const Complex<Real> value = weight * get_link_entry(link, row, column);
      auto u = broadcast(row == 2 && kMu != kTime ? phase * value : value);
      INVERT_UNROLL
      for (int i = 0; i < kSpins; ++i) {
        Complex<R>& sum = products[i / 2](i % 2, row);
        sum = column == 0 ? u * halves[i / 2](i % 2, column) : add_product(sum, u, halves[i / 2](i % 2, column));
      }
    }
    return products;
  }
};

}  // namespace invert
