// All index arithmetic of one rank's block of the lattice. Local extents are even, so local and global parity agree.
//
// The sites of one parity are numbered row by row, a row being the sites that differ only in x. When x is partitioned,
// the one site of each row that lies on an x face is numbered after all rows. Interior and boundary then each consist
// of long ranges, in every direction. Read by nvcc: C++20 only.
#pragma once

#include <bit>
#include <cstdint>

#include "comms/coord.hpp"
#include "runtime/portable.hpp"

namespace invert {

constexpr int kEven = 0;
constexpr int kOdd = 1;
// The third site subset beside the two parities.
constexpr int kAllSites = 2;

// Divides numbers below 2^31 by a multiplication and a shift.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(int divisor)
      : shift_(31 + std::bit_width(static_cast<unsigned>(divisor - 1))),
        multiplier_(static_cast<std::uint32_t>(((std::uint64_t{1} << shift_) + divisor - 1) / divisor)) {}

  friend INVERT_INLINE int operator/(int n, const Divisor& divisor) {
    return static_cast<int>(std::uint64_t{static_cast<std::uint32_t>(n)} * divisor.multiplier_ >> divisor.shift_);
  }

 private:
  int shift_ = 0;
  std::uint32_t multiplier_ = 1;
};

// A site among those of its parity.
struct Site {
  int index;
  Coord x;
  int row;
};

struct Neighbour {
  int index;     // among the sites of the other parity, or in the halo if the step crosses a partitioned face
  bool crosses;  // whether the step leaves the local block
};

class Geometry {
 public:
  Geometry() = default;
  // Bit mu of `partition` is set if halos are exchanged along mu.
  Geometry(const Coord& global, const Coord& local, const Coord& origin, int partition)
      : global_(global),
        local_(local),
        origin_(origin),
        partition_(partition),
        row_length_(local[0] / 2 - (is_partitioned(0) ? 1 : 0)),
        row_stride_{0, 1, local[1], local[1] * local[2]},
        x_boundary_offset_(row_length_ * row_stride_[kTime] * local[kTime]),
        by_row_length_(row_length_ > 0 ? row_length_ : 1),
        by_ny_(local[1]),
        by_nz_(local[2]) {}

  INVERT_INLINE const Coord& get_global_extent() const { return global_; }
  INVERT_INLINE const Coord& get_local_extent() const { return local_; }
  INVERT_INLINE const Coord& get_origin() const { return origin_; }
  INVERT_INLINE int get_partition() const { return partition_; }
  INVERT_INLINE bool is_partitioned(int mu) const { return (partition_ >> mu & 1) != 0; }

  INVERT_INLINE int get_volume() const { return static_cast<int>(compute_volume(local_)); }
  INVERT_INLINE int get_half_volume() const { return get_volume() / 2; }
  INVERT_INLINE int get_slice_volume() const { return local_[0] * local_[1] * local_[2]; }
  // Whether this face of the block is also a face of the whole lattice.
  INVERT_INLINE bool is_at_global_edge(int face) const {
    const int mu = get_face_dimension(face);
    return get_face_sign(face) > 0 ? origin_[mu] + local_[mu] == global_[mu] : origin_[mu] == 0;
  }

  INVERT_INLINE Coord to_global(const Coord& x) const {
    return {x[0] + origin_[0], x[1] + origin_[1], x[2] + origin_[2], x[3] + origin_[3]};
  }
  INVERT_INLINE std::int64_t get_global_index(const Coord& x) const { return to_lexicographic(to_global(x), global_); }

  static INVERT_INLINE int get_parity(const Coord& x) { return (x[0] + x[1] + x[2] + x[3]) & 1; }

  INVERT_INLINE int get_index(const Coord& x) const {
    return get_index_in_row(x[0], x[1] + row_stride_[2] * x[2] + row_stride_[kTime] * x[kTime]);
  }

  // The index of the n-th site of either parity in time slice t.
  INVERT_INLINE int get_index_in_slice(int t, int n) const {
    const int in_rows = row_length_ * row_stride_[kTime];
    return n < in_rows ? t * in_rows + n : x_boundary_offset_ + t * row_stride_[kTime] + n - in_rows;
  }

  INVERT_INLINE Site get_site(int parity, int index) const {
    const bool is_x_boundary = index >= x_boundary_offset_;
    const int row = is_x_boundary ? index - x_boundary_offset_ : index / by_row_length_;
    const int plane = row / by_ny_;
    const int t = plane / by_nz_;
    const int y = row - plane * local_[1];
    const int z = plane - t * local_[2];
    const int odd_x = (parity + y + z + t) & 1;
    const int first_x = is_partitioned(0) ? 2 - odd_x : odd_x;
    const int x = is_x_boundary ? odd_x * (local_[0] - 1) : first_x + 2 * (index - row * row_length_);
    return {index, {x, y, z, t}, row};
  }

  // Of site `index` of a parity, or of kAllSites in lexicographic order.
  INVERT_INLINE Coord get_coordinates(int subset, int index) const {
    return subset == kAllSites ? from_lexicographic(index, local_) : get_site(subset, index).x;
  }

  INVERT_INLINE bool crosses(const Coord& x, int face) const {
    return x[get_face_dimension(face)] == (get_face_sign(face) > 0 ? local_[get_face_dimension(face)] - 1 : 0);
  }

  INVERT_INLINE bool reads_halo(const Coord& x, int face) const {
    return is_partitioned(get_face_dimension(face)) && crosses(x, face);
  }
  // Bit f is set if x reads the halo of face f.
  INVERT_INLINE unsigned get_halo_mask(const Coord& x) const {
    unsigned faces = 0;
    INVERT_UNROLL
    for (int face = 0; face < kFaces; ++face) faces |= reads_halo(x, face) ? 1U << face : 0;
    return faces;
  }

  // The neighbour within the block, taken as periodic.
  INVERT_INLINE Neighbour get_local_neighbour(const Site& site, int face) const {
    const int mu = get_face_dimension(face);
    const bool wraps = crosses(site.x, face);
    const int distance = get_face_sign(face) * (wraps ? 1 - local_[mu] : 1);
    if (mu == 0) return {get_index_in_row(site.x[0] + distance, site.row), wraps};
    return {site.index + distance * row_stride_[mu] * (site.index >= x_boundary_offset_ ? 1 : row_length_), wraps};
  }

  INVERT_INLINE Neighbour get_neighbour(const Site& site, int face) const {
    const Neighbour local = get_local_neighbour(site, face);
    return local.crosses && is_partitioned(get_face_dimension(face))
               ? Neighbour{get_halo_index(site.x, get_face_dimension(face)), true}
               : local;
  }

  // The index of x in a halo across mu. It ignores x[mu], so sender and receiver agree on it.
  INVERT_INLINE int get_face_index(const Coord& x, int mu) const {
    int index = 0;
    INVERT_UNROLL
    for (int nu = kDims - 1; nu >= 0; --nu) {
      if (nu != mu) index = index * local_[nu] + x[nu];
    }
    return index;
  }
  // The same among the sites of one parity.
  INVERT_INLINE int get_halo_index(const Coord& x, int mu) const { return get_face_index(x, mu) >> 1; }

  // The block with one more layer of sites on each partitioned face.
  INVERT_INLINE int get_halo_depth(int mu) const { return is_partitioned(mu) ? 1 : 0; }
  INVERT_INLINE Coord get_padded_extent() const {
    return {local_[0] + 2 * get_halo_depth(0), local_[1] + 2 * get_halo_depth(1), local_[2] + 2 * get_halo_depth(2),
            local_[3] + 2 * get_halo_depth(3)};
  }
  // x may lie one site outside the block in any direction.
  INVERT_INLINE std::int64_t get_padded_index(Coord x) const {
    INVERT_UNROLL
    for (int mu = 0; mu < kDims; ++mu) {
      const int wrapped = x[mu] < 0 ? local_[mu] - 1 : (x[mu] == local_[mu] ? 0 : x[mu]);
      x[mu] = is_partitioned(mu) ? x[mu] + 1 : wrapped;
    }
    return to_lexicographic(x, get_padded_extent());
  }

 private:
  INVERT_INLINE int get_index_in_row(int x, int row) const {
    if (is_partitioned(0) && (x == 0 || x == local_[0] - 1)) return x_boundary_offset_ + row;
    return row * row_length_ + ((x - get_halo_depth(0)) >> 1);
  }

  Coord global_{};
  Coord local_{};
  Coord origin_{};
  int partition_ = 0;
  int row_length_ = 0;
  Coord row_stride_{};
  int x_boundary_offset_ = 0;  // the index of the first site on a partitioned x face
  Divisor by_row_length_;
  Divisor by_ny_;
  Divisor by_nz_;
};

}  // namespace invert
