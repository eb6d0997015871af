#include "io/hdf5_chunks.hpp"

#include <omp.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <stdexcept>

#include "io/blocks.hpp"

namespace invert::hdf5 {
namespace {

using Bytes = std::vector<unsigned char>;

// A rank decodes every chunk that intersects its block. Without a filter, HDF5 can read part of a chunk instead.
constexpr std::size_t kMaxUnfilteredChunkBytes = std::size_t{16} << 20;
constexpr std::size_t kMaxDeflateRatio = 1032;

// In bytes, for each axis.
Shape compute_strides(const Shape& shape, std::size_t element_bytes) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), hsize_t{element_bytes}, std::multiplies());
  return strides;
}

[[noreturn]] void throw_corrupt_chunk() { throw std::runtime_error("corrupted: a chunk cannot be decoded"); }

Bytes inflate_chunk(const Bytes& compressed, std::size_t size) {
  if (size > kMaxDeflateRatio * compressed.size()) throw_corrupt_chunk();
  Bytes bytes(size);
  uLongf actual = size;
  if (uncompress(bytes.data(), &actual, compressed.data(), compressed.size()) != Z_OK || actual != size)
    throw_corrupt_chunk();
  return bytes;
}

// Shuffling stores the first bytes of all elements, then the second, and so on.
Bytes unshuffle_chunk(const Bytes& shuffled, std::size_t element_bytes) {
  Bytes bytes(shuffled.size());
  const std::size_t elements = bytes.size() / element_bytes;
  for (std::size_t element = 0; element < elements; ++element) {
    for (std::size_t byte = 0; byte < element_bytes; ++byte)
      bytes[element * element_bytes + byte] = shuffled[byte * elements + element];
  }
  return bytes;
}

// Copies `extent` elements between arrays with these strides, in runs that span `run_axis` and all later axes.
void copy_hyperslab(std::byte* to, const Shape& to_strides, const unsigned char* from, const Shape& from_strides,
                    const Shape& extent, std::size_t run_axis) {
  Shape index(run_axis);
  for (bool has_next = true; has_next;) {
    std::memcpy(to + std::inner_product(index.begin(), index.end(), to_strides.begin(), hsize_t{0}),
                from + std::inner_product(index.begin(), index.end(), from_strides.begin(), hsize_t{0}),
                extent[run_axis] * to_strides[run_axis]);
    has_next = false;
    for (std::size_t axis = run_axis; !has_next && axis-- > 0;) {
      has_next = ++index[axis] < extent[axis];
      if (!has_next) index[axis] = 0;
    }
  }
}

}  // namespace

std::optional<ChunkReader> ChunkReader::create(hid_t dataset) {
  const Handle layout(H5Dget_create_plist(dataset), "read the layout of a dataset");
  unsigned options = 0;
  if (H5Pget_layout(layout) != H5D_CHUNKED || H5Pget_chunk_opts(layout, &options) < 0 || options != 0)
    return std::nullopt;
  ChunkReader reader;
  reader.dataset_ = dataset;
  reader.element_bytes_ = H5Tget_size(Handle(H5Dget_type(dataset), "read the type of a dataset"));
  const Shape shape = get_shape(dataset);
  reader.chunk_shape_.resize(shape.size());
  if (H5Pget_chunk(layout, static_cast<int>(reader.chunk_shape_.size()), reader.chunk_shape_.data()) !=
          std::ssize(reader.chunk_shape_) ||
      get_element_count(reader.chunk_shape_) == 0) {
    throw_corrupt_chunk();
  }
  for (int n = 0; n < H5Pget_nfilters(layout); ++n) {
    const H5Z_filter_t filter = H5Pget_filter2(layout, n, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (filter != H5Z_FILTER_DEFLATE && (filter != H5Z_FILTER_SHUFFLE || n > 0)) return std::nullopt;
    reader.filters_.push_back(filter);
  }
  if (reader.filters_.empty() &&
      get_element_count(reader.chunk_shape_) * reader.element_bytes_ > kMaxUnfilteredChunkBytes)
    return std::nullopt;
  hsize_t written_count = 0;
  check(H5Dget_num_chunks(dataset, make_dataspace(shape), &written_count), "count the chunks of a dataset");
  if (written_count != get_element_count(reader.count_chunks(Shape(shape.size()), shape))) return std::nullopt;
  return reader;
}

Shape ChunkReader::count_chunks(const Shape& start, const Shape& count) const {
  Shape chunk_counts(count.size());
  for (std::size_t axis = 0; axis < count.size(); ++axis)
    chunk_counts[axis] = (start[axis] + count[axis] - 1) / chunk_shape_[axis] - start[axis] / chunk_shape_[axis] + 1;
  return chunk_counts;
}

hsize_t ChunkReader::get_parallel_slab_depth(const Shape& count) const {
  const Shape chunk_counts = count_chunks(Shape(count.size()), count);
  const hsize_t layer = get_element_count(chunk_counts) / chunk_counts[0];
  return chunk_shape_[0] * ((omp_get_max_threads() - 1) / layer + 1);
}

Bytes ChunkReader::decode_chunk(const Shape& origin) const {
  const std::size_t size = get_element_count(chunk_shape_) * element_bytes_;
  auto guard = lock();
  hsize_t stored_bytes = 0;
  if (H5Dget_chunk_storage_size(dataset_, origin.data(), &stored_bytes) < 0 || stored_bytes == 0)
    throw std::runtime_error("incomplete: a chunk is missing");
  if (stored_bytes > compressBound(size)) throw_corrupt_chunk();
  guard.unlock();
  Bytes bytes(stored_bytes);  // touching new pages takes longer than reading into them
  std::uint32_t skipped_filters = 0;
  guard.lock();
#if H5_VERSION_GE(2, 0, 0)
  std::size_t capacity = bytes.size();
  check(H5Dread_chunk2(dataset_, H5P_DEFAULT, origin.data(), &skipped_filters, bytes.data(), &capacity),
        "read a chunk");
#else
  check(H5Dread_chunk(dataset_, H5P_DEFAULT, origin.data(), &skipped_filters, bytes.data()), "read a chunk");
#endif
  guard.unlock();
  for (std::size_t n = filters_.size(); n-- > 0;) {
    if ((skipped_filters >> n & 1) != 0) continue;
    bytes = filters_[n] == H5Z_FILTER_DEFLATE ? inflate_chunk(bytes, size) : unshuffle_chunk(bytes, element_bytes_);
  }
  if (bytes.size() != size) throw_corrupt_chunk();
  return bytes;
}

void ChunkReader::read(const Shape& start, const Shape& count, std::byte* buffer) const {
  const std::size_t axes = count.size();
  const Shape chunk_strides = compute_strides(chunk_shape_, element_bytes_);
  const Shape buffer_strides = compute_strides(count, element_bytes_);
  const Shape chunk_counts = count_chunks(start, count);
  const Shape chunk_index_strides = compute_strides(chunk_counts, 1);

  parallel_for(static_cast<int>(get_element_count(chunk_counts)), [&](int n) {
    Shape origin(axes);
    Shape overlap(axes);
    std::size_t chunk_offset = 0;
    std::size_t buffer_offset = 0;
    std::size_t run_axis = 0;  // all later ones are complete in both arrays
    for (std::size_t axis = 0; axis < axes; ++axis) {
      origin[axis] =
          (start[axis] / chunk_shape_[axis] + n / chunk_index_strides[axis] % chunk_counts[axis]) * chunk_shape_[axis];
      const hsize_t first = std::max(origin[axis], start[axis]);
      overlap[axis] = std::min(origin[axis] + chunk_shape_[axis], start[axis] + count[axis]) - first;
      chunk_offset += (first - origin[axis]) * chunk_strides[axis];
      buffer_offset += (first - start[axis]) * buffer_strides[axis];
      if (overlap[axis] != std::max(chunk_shape_[axis], count[axis])) run_axis = axis;
    }
    copy_hyperslab(buffer + buffer_offset, buffer_strides, decode_chunk(origin).data() + chunk_offset, chunk_strides,
                   overlap, run_axis);
  });
}

}  // namespace invert::hdf5
