#include "runtime/allocator.hpp"

#include <algorithm>
#include <cstdlib>

namespace invert {

void Allocator::Pool::add_used_bytes(std::size_t bytes) {
  used_bytes += bytes;
  peak_bytes = std::max(peak_bytes, used_bytes);
  while (used_bytes + free_bytes > peak_bytes) {
    // The smallest block that covers the excess, or else the largest.
    auto block = free_blocks.lower_bound({used_bytes + free_bytes - peak_bytes, MemorySpace::kDevice});
    if (block == free_blocks.end()) --block;
    free_bytes -= block->first.first;
    free_blocks.erase(block);
  }
}

Buffer Allocator::reserve(std::size_t bytes, MemorySpace space) {
  Pool& pool = get_pool(space);
  pool.add_used_bytes(bytes);
  return {reinterpret_cast<std::byte*>(&pool), [&pool, bytes](void* /*token*/) { pool.used_bytes -= bytes; }};
}

Buffer Allocator::allocate_block(std::size_t bytes, MemorySpace space) {
  if (counts_only_)
    return {static_cast<std::byte*>(std::calloc(std::min(bytes, kMaxEstimateBytes), 1)),
            [](void* data) { std::free(data); }};
  if (space == MemorySpace::kHost) return make_host_device()->allocate(bytes);
  return space == MemorySpace::kDevice ? device_.allocate(bytes) : device_.allocate_pinned(bytes);
}

Buffer Allocator::allocate(std::size_t bytes, MemorySpace space) {
  if (bytes == 0) return {};
  Pool& pool = get_pool(space);
  Buffer block;
  if (auto node = pool.free_blocks.extract({bytes, space})) {
    block = std::move(node.mapped());
    pool.free_bytes -= bytes;
    // Kernels of the previous owner may still be running, and the host does not wait for them as later kernels do.
    if (space == MemorySpace::kPinned) device_.get_stream().synchronize();
  }
  std::shared_ptr<std::byte> reservation = reserve(bytes, space);
  if (!block) block = allocate_block(bytes, space);
  return {block.release(), [&pool, bytes, space, reservation, free_block = block.get_deleter()](void* data) mutable {
            reservation.reset();
            pool.free_blocks.emplace(std::pair(bytes, space), Buffer(static_cast<std::byte*>(data), free_block));
            pool.free_bytes += bytes;
          }};
}

}  // namespace invert
