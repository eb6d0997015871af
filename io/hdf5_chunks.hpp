// Reads a chunked HDF5 dataset with all threads. HDF5 itself inflates on one, which takes longer than a GPU's solve.
#pragma once

#include <cstddef>

#include "io/hdf5.hpp"

namespace invert::hdf5 {

class ChunkReader {
 public:
  // Returns nullopt unless `dataset` is chunked, all chunks are written, and it has no filters but shuffle and gzip.
  // `dataset` must outlive the reader.
  static std::optional<ChunkReader> create(hid_t dataset);

  // Returns the depth along the first axis at which a hyperslab of extent `count` has one chunk per thread.
  hsize_t get_parallel_slab_depth(const Shape& count) const;
  // Copies the hyperslab (`start`, `count`) as stored to `buffer`, last axis fastest. The caller must not hold lock().
  void read(const Shape& start, const Shape& count, std::byte* buffer) const;

 private:
  ChunkReader() = default;
  // Counts the chunks that intersect the hyperslab, per axis.
  Shape count_chunks(const Shape& start, const Shape& count) const;
  std::vector<unsigned char> decode_chunk(const Shape& origin) const;

  hid_t dataset_ = H5I_INVALID_HID;
  Shape chunk_shape_;
  std::size_t element_bytes_ = 0;
  std::vector<H5Z_filter_t> filters_;  // in the order applied when writing
};

}  // namespace invert::hdf5
