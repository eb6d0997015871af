#include "io/checksum.hpp"

#include <zlib.h>

namespace invert {

std::uint32_t compute_crc32(std::span<const std::byte> bytes) {
  return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::uint64_t compute_block_checksum(std::span<const std::byte> block, const Geometry& geometry) {
  const std::size_t site_bytes = block.size() / geometry.get_volume();
  std::uint64_t sums = 0;
#pragma omp parallel for reduction(^ : sums)
  for (int site = 0; site < geometry.get_volume(); ++site) {
    sums ^= rotate_pair(compute_crc32(block.subspan(site * site_bytes, site_bytes)),
                        geometry.get_global_index(from_lexicographic(site, geometry.get_local_extent())));
  }
  return sums;
}

std::uint64_t xor_over_ranks(std::uint64_t value, const Communicator& ranks) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_BXOR, ranks.get_handle());
  return value;
}

}  // namespace invert
