#include "dirac/coarse/transfer.hpp"

namespace invert {
namespace {

Coord divide_extents(const Geometry& fine, const CoarseLattice& coarse) {
  Coord block = fine.get_local_extent();
  for (int mu = 0; mu < kDims; ++mu) block[mu] /= coarse.get_geometry().get_local_extent()[mu];
  return block;
}

std::array<int, 2> count_spinor_slots(const Coord& block) {
  const auto count = static_cast<int>((compute_volume(block) + 1) / 2);
  return {count, count};
}

// The indices among their parity of the sites of each aggregate, indexed [parity][aggregate].
std::array<std::vector<std::vector<int>>, 2> list_aggregate_sites(const CoarseLattice& fine,
                                                                  const CoarseLattice& coarse) {
  const Coord block = divide_extents(fine.get_geometry(), coarse);
  std::array<std::vector<std::vector<int>>, 2> sites;
  for (const int parity : {kEven, kOdd}) {
    sites[parity].resize(coarse.get_site_count());
    for (int site = 0; site < fine.get_site_count(parity); ++site) {
      Coord x = fine.get_coordinates(fine.get_first_site(parity) + site);
      for (int mu = 0; mu < kDims; ++mu) x[mu] /= block[mu];
      sites[parity][coarse.get_index(x)].push_back(site);
    }
  }
  return sites;
}

std::array<int, 2> count_coarse_slots(const CoarseLattice& fine, const CoarseLattice& coarse) {
  const auto sites = list_aggregate_sites(fine, coarse);
  const auto count_slots = [&](int parity) {
    return static_cast<int>(std::ranges::max_element(sites[parity], {}, &std::vector<int>::size)->size());
  };
  return {count_slots(kEven), count_slots(kOdd)};
}

}  // namespace

int select_chunk_size(const Context& context, int aggregate_count, std::size_t aggregate_bytes) {
  constexpr std::size_t kGpuChunkBytes = std::size_t{1} << 28;
  const Executor& executor = context.get_executor();
  const std::size_t thread_bytes = context.is_gpu() ? kGpuChunkBytes : executor.get_cache_bytes();
  return static_cast<int>(std::min<std::size_t>(
      aggregate_count, executor.get_chunk_count() * std::max<std::size_t>(1, thread_bytes / aggregate_bytes)));
}

Transfer::Transfer(const Geometry& fine, int chiral_size, const std::array<int, 2>& slot_counts,
                   const CoarseLattice& coarse, int vector_count)
    : context_(coarse.get_context()),
      coarse_(coarse),
      block_(divide_extents(fine, coarse)),
      chiral_size_(chiral_size),
      table_entries_(
          context_.allocate_zeroed(sizeof(int) * (slot_counts[kEven] + slot_counts[kOdd]) * coarse.get_site_count())),
      table_{slot_counts, get_data_as<int>(table_entries_)},
      basis_(context_, {get_row_count(2), vector_count, coarse.get_site_count(), 2, true}) {
  const std::size_t max_bytes =
      BlockMatrices::Shape{get_row_count(2), std::max(2 * vector_count, kMaxRhsCount), 1, 2}.get_block_bytes();
  scratch_bytes_ = max_bytes * select_chunk_size(context_, coarse.get_site_count(), max_bytes);
  scratch_ = context_.allocate(scratch_bytes_);
}

Transfer::Transfer(const Lattice& fine, const CoarseLattice& coarse, int vector_count)
    : Transfer(fine.get_geometry(), kChiralSize, count_spinor_slots(divide_extents(fine.get_geometry(), coarse)),
               coarse, vector_count) {
  const int site_count = fine.get_geometry().get_half_volume();
  for (const int parity : {kEven, kOdd}) {
    slots_[parity] = context_.allocate(sizeof(int) * site_count);
    context_.run(AssignSlots{fine.get_geometry(), parity, block_, coarse.get_device_indices(), table_,
                             get_data_as<int>(slots_[parity])},
                 site_count);
  }
}

Transfer::Transfer(const CoarseLattice& fine, int fine_component_count, const CoarseLattice& coarse, int vector_count)
    : Transfer(fine.get_geometry(), fine_component_count / 2, count_coarse_slots(fine, coarse), coarse, vector_count) {
  const auto sites = list_aggregate_sites(fine, coarse);
  std::vector<int> entries(std::size_t{1} * table_.get_count() * coarse.get_site_count());
  for (const int parity : {kEven, kOdd}) {
    for (int aggregate = 0; aggregate < coarse.get_site_count(); ++aggregate) {
      std::ranges::transform(sites[parity][aggregate],
                             entries.begin() + aggregate * table_.get_count() + table_.get_first(parity),
                             [](int site) { return site + 1; });
    }
  }
  context_.copy_sync(table_.entries, entries.data(), std::span(entries).size_bytes());
}

template <class Visit>
void Transfer::for_each_chunk(int rows, int rhs_count, Visit visit) const {
  const std::int64_t size = std::int64_t{rows} * rhs_count;
  const BlockArray scratch{scratch_.get(), false, rows, 2 * size, size};
  const int aggregate_count = coarse_.get_site_count();
  const std::size_t bytes = std::max<std::size_t>(1, scratch.block_stride * scratch.get_entry_bytes());
  const auto chunk_size = static_cast<int>(
      std::min<std::size_t>(scratch_bytes_ / bytes, select_chunk_size(context_, aggregate_count, bytes)));
  context_.get_executor().run_in_parallel_region([&] {
    for (int first = 0; first < aggregate_count; first += chunk_size)
      visit(first, std::min(chunk_size, aggregate_count - first), scratch);
  });
}

void Transfer::copy_slots(const ParityVector& vector, int rhs_count, int first_aggregate, int aggregate_count,
                          const BlockArray& blocks, bool into_blocks) const {
  const SlotCopy copy{table_, vector.parity, first_aggregate, blocks, into_blocks};
  const int slot_count = aggregate_count * table_.counts[vector.parity];
  if (const auto* const field = std::get_if<const Field*>(&vector.values))
    return context_.run(CopySpinorSlots{copy, (*field)->get_precision(), (*field)->get_view()}, slot_count, rhs_count);
  context_.run(CopyCoarseSlots{copy, std::get<BlockArray>(vector.values)}, slot_count, rhs_count);
}

void Transfer::store_vectors(const ParityVector& vectors, int first, int count) {
  copy_slots(vectors, count, 0, coarse_.get_site_count(), get_basis().select(0, 0, first), true);
}

// Two passes of Cholesky QR: Q = V T_1 and P = Q T_2, so that P^+ V = T_2^+ Q^+ V.
void Transfer::orthonormalise(BlockMatrices& coordinates) {
  const int rows = get_row_count(2);
  const int size = get_vector_count();
  const BlockMatrices::Shape square{size, size, coarse_.get_site_count(), 2};
  const BlockMatrices factors(context_, square);
  const BlockMatrices overlaps(context_, square);
  for_each_chunk(rows, size, [&](int first, int count, const BlockArray& q) {
    const BlockArray v = get_basis().select(first);
    const BlockArray t = factors.get_view().select(first);
    const auto multiply = [&](const BlockArray& out, const BlockArray& a, const BlockArray& b) {
      context_.run(BlockProduct{rows, size, size, 2, 1, false, a, b, out}, count);
    };
    const auto project = [&](const BlockArray& out, const BlockArray& a, const BlockArray& b, int depth) {
      context_.run(BlockProduct{size, size, depth, 2, 1, true, a, b, out}, count);
    };
    const auto compute_factor = [&](const BlockArray& vectors) {
      project(t, vectors, vectors, rows);
      context_.run(InvertBlocks{{t.data, false, size, t.part_stride}, size, InvertBlocks::kOrthonormalisingFactor},
                   2 * count);
    };
    compute_factor(v);
    multiply(q, v, t);
    compute_factor(q);
    project(overlaps.get_view().select(first), q, v, rows);
    project(coordinates.get_view().select(first).with_part_stride(size), t, overlaps.get_view().select(first), size);
    multiply(v, q, t);
  });
}

void Transfer::restrict_to(const BlockArray& coarse, std::span<const ParityVector> fine, int rhs_count) const {
  const int rows = get_row_count(fine.size());
  const int size = get_vector_count();
  for_each_chunk(rows, rhs_count, [&](int first, int count, const BlockArray& scratch) {
    for (const ParityVector& parity : fine) copy_slots(parity, rhs_count, first, count, scratch, true);
    context_.run(BlockProduct{size, rhs_count, rows, 2, 1, true, get_basis().select(first), scratch,
                              coarse.select(first).with_part_stride(size)},
                 count);
  });
}

void Transfer::prolong(std::span<const ParityVector> fine, const BlockArray& coarse, int rhs_count,
                       float weight) const {
  const int rows = get_row_count(fine.size());
  const int size = get_vector_count();
  if (rows == 0) return;
  for_each_chunk(rows, rhs_count, [&](int first, int count, const BlockArray& scratch) {
    context_.run(BlockProduct{rows, rhs_count, size, 2, 1, false, get_basis().select(first),
                              coarse.select(first).with_part_stride(size), scratch, weight},
                 count);
    for (const ParityVector& parity : fine) copy_slots(parity, rhs_count, first, count, scratch, false);
  });
}

}  // namespace invert
