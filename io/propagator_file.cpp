#include "io/propagator_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <ranges>

#include "dirac/algebra/spinor.hpp"
#include "io/blocks.hpp"
#include "io/checksum.hpp"
#include "io/hdf5_arrays.hpp"
#include "io/hdf5_chunks.hpp"
#include "io/raw_file.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

hdf5::Shape get_propagator_site_shape() { return {kSpins, kSpins, kColours, kColours}; }

hdf5::Handle open_propagator_file(const std::string& path) {
  const RawFile regular_file(path);  // HDF5 would wait for the other end of a pipe
  if (!hdf5::is_hdf5(path)) throw std::runtime_error("not an HDF5 file");
  return hdf5::open_file(path);
}

std::string find_propagator_dataset(hid_t file) {
  std::vector<std::string> names = hdf5::list_objects(file);
  std::erase_if(names, [&](const std::string& name) {
    const hdf5::Handle object(H5Oopen(file, name.c_str(), H5P_DEFAULT), "open " + name);
    return H5Iget_type(object) != H5I_DATASET ||
           !std::ranges::equal(hdf5::get_full_shape(object) | std::views::drop(kDims), get_propagator_site_shape());
  });
  if (names.size() == 1) return names.front();
  throw std::runtime_error(names.empty() ? "no dataset has the shape (nt, nz, ny, nx, 4, 4, 3, 3)"
                                         : fmt::format("name one of the datasets {}", fmt::join(names, ", ")));
}

struct BlockSummary {
  std::string name;
  std::uint64_t checksum_term = 0;
  std::optional<std::int64_t> stored_checksum;
  bool is_zero = true;
};

// Construction must hold hdf5::lock().
class PropagatorReader {
 public:
  PropagatorReader(const std::string& path, const std::string& dataset, const Geometry& block)
      : block_(block),
        file_(open_propagator_file(path)),
        name_(dataset.empty() ? find_propagator_dataset(file_) : dataset),
        dataset_(H5Dopen2(file_, name_.c_str(), H5P_DEFAULT), "open the dataset " + name_),
        stored_type_(H5Dget_type(dataset_), "read the type of " + name_),
        memory_type_(select_memory_type()),
        is_converted_(H5Tequal(stored_type_, memory_type_) <= 0),
        chunks_(hdf5::ChunkReader::create(dataset_)) {
    if (hdf5::read_format_version(file_))
      stored_checksum_ = hdf5::read_integer_attribute(dataset_, hdf5::kChecksumAttribute);
  }

  // Whether HDF5 does more than to copy bytes.
  bool is_decoded_by_hdf5() const {
    const auto lock = hdf5::lock();
    const hdf5::Handle layout(H5Dget_create_plist(dataset_), "read the layout of " + name_);
    return is_converted_ || (H5Pget_layout(layout) != H5D_CONTIGUOUS && !chunks_);
  }

  BlockSummary read(const TimeSliceWriter& write_time_slice) const {
    BlockSummary summary{.name = name_, .stored_checksum = stored_checksum_};
    std::vector<std::complex<double>> values(hdf5::get_element_count(get_propagator_site_shape()) *
                                             block_.get_slice_volume());
    for (int t = 0; t < block_.get_local_extent()[kTime]; ++t) {
      const Geometry slice = select_time_slices(block_, t, 1);
      read_slice(slice, values);
      if (!std::ranges::all_of(values, [](auto z) { return std::isfinite(z.real()) && std::isfinite(z.imag()); }))
        throw std::runtime_error(
            fmt::format("{} holds a NaN or an infinity at t = {}", name_, slice.get_origin()[kTime]));
      summary.is_zero = summary.is_zero && std::ranges::all_of(values, [](auto z) { return z == 0.0; });
      summary.checksum_term ^= compute_block_checksum(std::as_bytes(std::span(values)), slice);
      write_time_slice(t, values);
    }
    return summary;
  }

 private:
  hdf5::Handle select_memory_type() const {
    const Coord& lattice = block_.get_global_extent();
    hdf5::Shape expected(lattice.rbegin(), lattice.rend());
    std::ranges::copy(get_propagator_site_shape(), std::back_inserter(expected));
    if (const hdf5::Shape shape = hdf5::get_full_shape(dataset_); shape != expected || shape_.size() < kDims) {
      throw std::runtime_error(
          fmt::format("{} has shape ({}), but must be ({})", name_, fmt::join(shape, ", "), fmt::join(expected, ", ")));
    }
    hdf5::get_complex_type(stored_type_, name_);
    return hdf5::convert_to_double_type(stored_type_);
  }

  // Unlike HDF5, a ChunkReader checks the size of each inflated chunk.
  void read_slice(const Geometry& slice, std::span<std::complex<double>> values) const {
    if (!chunks_)
      return hdf5::read_sites(dataset_, name_, memory_type_, slice.get_origin(), slice.get_local_extent(),
                              values.data());
    const hdf5::Shape count = hdf5::replace_lattice_axes(slice.get_local_extent(), shape_);
    const std::size_t element_count = hdf5::get_element_count(count);
    std::vector<std::byte> bytes(std::max(values.size_bytes(), element_count * stored_element_bytes_));
    chunks_->read(hdf5::replace_lattice_axes(slice.get_origin(), hdf5::Shape(count.size())), count, bytes.data());
    if (is_converted_) {
      const auto lock = hdf5::lock();
      std::vector<std::byte> background(bytes.size());
      hdf5::check(H5Tconvert(stored_type_, memory_type_, element_count, bytes.data(), background.data(), H5P_DEFAULT),
                  "read " + name_);
    }
    std::memcpy(values.data(), bytes.data(), values.size_bytes());
  }

  Geometry block_;
  hdf5::Handle file_;
  std::string name_;
  hdf5::Handle dataset_;
  hdf5::Shape shape_ = hdf5::get_shape(dataset_);
  hdf5::Handle stored_type_;
  std::size_t stored_element_bytes_ = H5Tget_size(stored_type_);
  hdf5::Handle memory_type_;
  bool is_converted_;
  std::optional<hdf5::ChunkReader> chunks_;
  std::optional<std::int64_t> stored_checksum_;
};

PropagatorReader open_propagator(const std::string& path, const std::string& dataset, const Geometry& block) {
  const auto lock = hdf5::lock();
  return {path, dataset, block};
}

}  // namespace

void probe_propagator(const std::string& path, const std::string& dataset, const Geometry& block,
                      const std::function<void()>& on_open) {
  const PropagatorReader reader = open_propagator(path, dataset, block);
  on_open();
  if (reader.is_decoded_by_hdf5()) reader.read([](int /*t*/, std::span<const std::complex<double>> /*values*/) {});
}

std::uint64_t read_propagator(const std::string& path, const std::string& dataset, const Geometry& geometry,
                              const Communicator& ranks, const TimeSliceWriter& write_time_slice) {
  try {
    BlockSummary block;
    ranks.run_and_propagate_errors([&] { block = open_propagator(path, dataset, geometry).read(write_time_slice); });
    const std::uint64_t checksum = xor_over_ranks(block.checksum_term, ranks);
    if (!ranks.all(!block.stored_checksum || block.stored_checksum == static_cast<std::int64_t>(checksum)))
      throw CollectiveError("checksum mismatch in the dataset " + block.name);
    if (ranks.all(block.is_zero)) throw CollectiveError(block.name + " is zero everywhere");
    return checksum;
  } catch (const CollectiveError& error) {
    throw CollectiveError(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace invert
