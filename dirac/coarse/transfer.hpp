// The prolongation P from a coarse lattice to the next finer one, and the restriction P^+.
//
// Each coarse site is an aggregate of fine sites. The columns of P are test vectors, cut into aggregates and
// chiralities, and orthonormalised within each of those. So P^+ P = 1, and P commutes with g5. P is stored in half
// precision, in aggregate order (aggregation_kernels.hpp). Nothing here communicates.
#pragma once

#include <variant>

#include "dirac/coarse/aggregation_kernels.hpp"
#include "dirac/coarse/coarse_lattice.hpp"
#include "lattice/field.hpp"

namespace invert {

// The sites of one parity of a vector on the finer lattice.
struct ParityVector {
  int parity;
  std::variant<const Field*, BlockArray> values;
};

// The aggregates to process at a time, if each needs `aggregate_bytes` of scratch memory. A CPU keeps that in its
// cache.
int select_chunk_size(const Context& context, int aggregate_count, std::size_t aggregate_bytes);

class Transfer {
 public:
  // From spinors, or from the vectors of a coarse level. `vector_count` must be even, and the extents of `coarse` must
  // divide those of `fine`.
  Transfer(const Lattice& fine, const CoarseLattice& coarse, int vector_count);
  Transfer(const CoarseLattice& fine, int fine_component_count, const CoarseLattice& coarse, int vector_count);

  const CoarseLattice& get_coarse_lattice() const { return coarse_; }
  const Coord& get_block() const { return block_; }
  int get_vector_count() const { return basis_.get_shape().columns; }
  const BlockArray& get_basis() const { return basis_.get_view(); }
  const SlotTable& get_slot_table() const { return table_; }
  // For spinors, in device memory: the position of each site of `parity` in the entries of the slot table.
  const int* get_slots(int parity) const { return get_data_as<int>(slots_[parity]); }

  // Sets one parity of `count` test vectors from `first` on. Their entries must be of order 1.
  void store_vectors(const ParityVector& vectors, int first, int count);
  // Turns the test vectors into P, once all are stored. Sets `coordinates` to P^+ times them.
  void orthonormalise(BlockMatrices& coordinates);

  // coarse = P^+ fine, and fine = weight P coarse. `fine` has the even sites, and then possibly the odd ones.
  void restrict_to(const BlockArray& coarse, std::span<const ParityVector> fine, int rhs_count) const;
  void prolong(std::span<const ParityVector> fine, const BlockArray& coarse, int rhs_count, float weight = 1) const;

 private:
  Transfer(const Geometry& fine, int chiral_size, const std::array<int, 2>& slot_counts, const CoarseLattice& coarse,
           int vector_count);

  // Calls visit(first aggregate, count, scratch) for each chunk of a vector in aggregate order.
  template <class Visit>
  void for_each_chunk(int rows, int rhs_count, Visit visit) const;
  void copy_slots(const ParityVector& vector, int rhs_count, int first_aggregate, int aggregate_count,
                  const BlockArray& blocks, bool into_blocks) const;
  int get_row_count(std::size_t parity_count) const {
    return chiral_size_ * (parity_count == 1 ? table_.counts[kEven] : table_.get_count());
  }

  Context& context_;
  const CoarseLattice& coarse_;
  Coord block_;
  int chiral_size_;
  Buffer table_entries_;
  SlotTable table_;
  std::array<Buffer, 2> slots_;
  BlockMatrices basis_;
  std::size_t scratch_bytes_;
  Buffer scratch_;
};

}  // namespace invert
