// Gauge fields in HDF5, with the types of hdf5_arrays.hpp.
//
// invert: /gauge, of shape (nt, nz, ny, nx, 4, 3, 3). QDP++: the same under any name.
// PyQUDA: /LatticeColorMatrix/{X,Y,Z,T}, each of shape (nt, nz, ny, nx, 3, 3), with checksums.
#include <fmt/ranges.h>

#include "io/checksum.hpp"
#include "io/gauge/encoding.hpp"
#include "io/hdf5_arrays.hpp"
#include "io/hdf5_chunks.hpp"

namespace invert {
namespace {

using hdf5::get_full_shape;
using hdf5::Handle;
using hdf5::Shape;

constexpr std::size_t kSlabBytes = std::size_t{16} << 20;

bool has_link_shape(const Shape& shape, int direction_count) {
  const Shape site_shape = direction_count == kDims ? Shape{kDims, kColours, kColours} : Shape{kColours, kColours};
  return shape.size() == kDims + site_shape.size() &&
         std::equal(site_shape.begin(), site_shape.end(), shape.begin() + kDims);
}

// The links of one direction, or of all four.
class LinkDataset {
 public:
  LinkDataset(hid_t file, const std::string& name, int direction_count)
      : name_(name),
        direction_count_(direction_count),
        dataset_(H5Dopen2(file, name.c_str(), H5P_DEFAULT), "open the dataset " + name),
        stored_type_(H5Dget_type(dataset_), "read the type of " + name),
        extent_(read_extent()),
        memory_type_(choose_memory_type()) {
    check_storage();
    const bool is_read_as_stored = H5Tequal(memory_type_, stored_type_) > 0;
    if (is_read_as_stored) chunks_ = hdf5::ChunkReader::create(dataset_);
    is_decoded_by_hdf5_ = !is_read_as_stored || (is_chunked() && !chunks_);
  }

  hid_t get_handle() const { return dataset_; }
  const Coord& get_extent() const { return extent_; }

  void probe_read(const Geometry& block) const {
    if (is_decoded_by_hdf5_)
      for_each_slab(block, [](const Geometry& /*slab*/, int /*t*/, const std::byte* /*bytes*/) {});
  }

  // Returns the block's term of PyQUDA's checksum: SciDAC's, with the XOR of a site's words instead of their CRC.
  std::uint64_t read(const Geometry& block, int first_mu, std::span<Link> links) const {
    const std::size_t site_bytes = direction_count_ * encoding_.get_link_bytes();
    std::uint64_t total = 0;
    for_each_slab(block, [&](const Geometry& slab, int t, const std::byte* bytes) {
      std::uint64_t sums = 0;
      Link* const first = &links[std::size_t{kDims} * block.get_slice_volume() * t + first_mu];
#pragma omp parallel for reduction(^ : sums)
      for (int site = 0; site < slab.get_volume(); ++site) {
        const std::byte* stored = bytes + site * site_bytes;
        for (int mu = 0; mu < direction_count_; ++mu) {
          first[std::size_t{kDims} * site + mu] = encoding_.decode(stored + mu * encoding_.get_link_bytes());
        }
        if (direction_count_ == kDims) continue;
        std::uint32_t word = 0;
        for (std::size_t i = 0; i < site_bytes; i += sizeof word)
          word ^= load_number<std::uint32_t>(stored + i, std::endian::little);
        sums ^= rotate_pair(word, slab.get_global_index(from_lexicographic(site, slab.get_local_extent())));
      }
      total ^= sums;
    });
    return total;
  }

 private:
  // Calls `visit(slab, first local time, sites as stored)` for each slab of time slices in `block`.
  template <class Visitor>
  void for_each_slab(const Geometry& block, Visitor visit) const {
    const std::size_t slice_bytes = direction_count_ * encoding_.get_link_bytes() * block.get_slice_volume();
    const int nt = block.get_local_extent()[kTime];
    const auto min_depth = static_cast<int>(std::min<hsize_t>(
        chunks_ ? chunks_->get_parallel_slab_depth(hdf5::replace_lattice_axes(block.get_local_extent(), shape_))
                : chunk_depth_,
        nt));
    const int depth = min_depth * std::max(1, static_cast<int>(kSlabBytes / slice_bytes / min_depth));
    std::vector<std::byte> buffer(slice_bytes * std::min(depth, nt));
    for (int t = 0; t < nt; t += depth) {
      const Geometry slab = select_time_slices(block, t, std::min(depth, nt - t));
      read_slab(slab, buffer.data());
      visit(slab, t, buffer.data());
    }
  }

  Coord read_extent() const {
    const Shape shape = get_full_shape(dataset_);
    if (!has_link_shape(shape, direction_count_) || shape_.size() < kDims) {
      throw std::runtime_error(fmt::format("{} has shape ({}), but must be (nt, nz, ny, nx, {}3, 3)", name_,
                                           fmt::join(shape, ", "), direction_count_ == kDims ? "4, " : ""));
    }
    const auto n = [&](int mu) { return static_cast<std::int64_t>(shape[kTime - mu]); };
    return validate_extent({n(0), n(1), n(2), n(3)});
  }

  // HDF5 converts compounds slowly, so plain ones are read as they are stored.
  Handle choose_memory_type() {
    const Handle number = hdf5::get_complex_type(stored_type_, name_);
    for (const hid_t real : {H5T_IEEE_F32LE, H5T_IEEE_F32BE, H5T_IEEE_F64LE, H5T_IEEE_F64BE}) {
      if (H5Tequal(number, hdf5::replace_real_type(number, real)) <= 0) continue;
      encoding_ = {static_cast<int>(H5Tget_size(real)),
                   H5Tget_order(real) == H5T_ORDER_BE ? std::endian::big : std::endian::little};
      return {H5Tcopy(stored_type_), "read the type of " + name_};
    }
    return hdf5::convert_to_double_type(stored_type_);
  }

  bool is_chunked() const {
    return H5Pget_layout(Handle(H5Dget_create_plist(dataset_), "read the layout of " + name_)) == H5D_CHUNKED;
  }

  // A dataset that was declared but never written would otherwise cost the memory of its whole shape.
  void check_storage() {
    constexpr double kMaxCompressionRatio = 2000;
    const Handle layout(H5Dget_create_plist(dataset_), "read the layout of " + name_);
    if (H5Pget_layout(layout) == H5D_VIRTUAL) return;
    std::array<hsize_t, H5S_MAX_RANK> chunk{1};
    if (is_chunked()) H5Pget_chunk(layout, chunk.size(), chunk.data());
    const bool is_filtered = H5Pget_nfilters(layout) > 0;
    if (is_filtered) chunk_depth_ = static_cast<int>(std::clamp<hsize_t>(chunk[0], 1, extent_[kTime]));
    const double min_bytes =
        static_cast<double>(compute_volume(extent_)) * direction_count_ * Link::kSize * 2 * sizeof(float);
    if (static_cast<double>(H5Dget_storage_size(dataset_)) <
        (is_filtered ? min_bytes / kMaxCompressionRatio : min_bytes)) {
      throw std::runtime_error(fmt::format("incomplete: {} has too few bytes for its shape", name_));
    }
  }

  void read_slab(const Geometry& slab, std::byte* buffer) const {
    if (!chunks_)
      return hdf5::read_sites(dataset_, name_, memory_type_, slab.get_origin(), slab.get_local_extent(), buffer);
    chunks_->read(hdf5::replace_lattice_axes(slab.get_origin(), Shape(shape_.size())),
                  hdf5::replace_lattice_axes(slab.get_local_extent(), shape_), buffer);
  }

  std::string name_;
  int direction_count_;
  LinkEncoding encoding_{sizeof(double), std::endian::little};
  bool is_decoded_by_hdf5_ = false;  // rather than only copying bytes
  int chunk_depth_ = 1;              // in time; a compressed chunk should be decompressed only once
  Handle dataset_;
  Shape shape_ = hdf5::get_shape(dataset_);
  Handle stored_type_;
  Coord extent_;
  Handle memory_type_;
  std::optional<hdf5::ChunkReader> chunks_;
};

// Returns the name of the only dataset in `file` with the shape of a gauge field.
std::string find_link_dataset(hid_t file) {
  std::vector<std::string> names = hdf5::list_objects(file);
  std::erase_if(names, [&](const std::string& name) {
    const Handle object(H5Oopen(file, name.c_str(), H5P_DEFAULT), "open " + name);
    if (H5Iget_type(object) != H5I_DATASET) return true;
    if (hdf5::read_text_attribute(object, ".kind") == "LatticeColorMatrix")
      throw std::runtime_error("unsupported Qlua HDF5 layout, whose axis order varies; save the field as ILDG");
    return !has_link_shape(get_full_shape(object), kDims);
  });
  if (names.size() == 1) return names.front();
  throw std::runtime_error(names.empty() ? "no dataset /gauge, and no other of shape (nt, nz, ny, nx, 4, 3, 3)"
                                         : fmt::format("several gauge fields, such as {} and {}", names[0], names[1]));
}

class Hdf5File final : public GaugeFile {
 public:
  explicit Hdf5File(const std::string& path) : file_(hdf5::open_file(path)) {
    const bool is_invert_file = hdf5::read_format_version(file_).has_value();
    if (H5Lexists(file_, "gauge", H5P_DEFAULT) > 0) {
      open_single_dataset("/gauge", "HDF5");
      if (is_invert_file) read_metadata(datasets_[0].get_handle());
    } else if (H5Lexists(file_, "LatticeColorMatrix", H5P_DEFAULT) > 0 &&
               H5Lexists(file_, "LatticeColorMatrix/X", H5P_DEFAULT) > 0) {
      open_pyquda();
    } else {
      open_single_dataset(find_link_dataset(file_), "QDP++ HDF5");
    }
  }

  std::vector<std::uint64_t> read(const Geometry& block, std::span<Link> links) const override {
    std::vector<std::uint64_t> terms;
    terms.reserve(datasets_.size());
    for (int mu = 0; const LinkDataset& dataset : datasets_) terms.push_back(dataset.read(block, mu++, links));
    return terms;
  }

  void probe_read(const Geometry& block) const override {
    for (const LinkDataset& dataset : datasets_) dataset.probe_read(block);
  }

 private:
  void open_single_dataset(const std::string& name, const char* format) {
    header_ = {format, datasets_.emplace_back(file_, name, kDims).get_extent()};
  }

  void read_metadata(hid_t dataset) {
    if (const auto checksum = hdf5::read_integer_attribute(dataset, hdf5::kChecksumAttribute)) {
      header_.checksums.push_back({ExpectedChecksum::kDecodedLinks, static_cast<std::uint64_t>(*checksum)});
    }
    if (const auto plaquette = hdf5::read_real_attribute(dataset, "plaquette")) header_.plaquette = {*plaquette, 1e-9};
    header_.origin = hdf5::read_text_attribute(dataset, "origin").value_or("");
    header_.source_fingerprint = hdf5::read_text_attribute(dataset, "gauge_stamp").value_or("");
  }

  void open_pyquda() {
    header_.format = "PyQUDA HDF5";
    for (const char axis : std::string("XYZT")) {
      const LinkDataset& dataset = datasets_.emplace_back(file_, fmt::format("/LatticeColorMatrix/{}", axis), 1);
      if (dataset.get_extent() != datasets_[0].get_extent())
        throw std::runtime_error("the four directions differ in shape");
      const auto sum29 = hdf5::read_text_attribute(dataset.get_handle(), "sum29");
      const auto sum31 = hdf5::read_text_attribute(dataset.get_handle(), "sum31");
      if (!sum29 || !sum31 || header_.checksums.size() + 1 < datasets_.size()) continue;
      header_.checksums.push_back({ExpectedChecksum::kXorOfTerms,
                                   std::uint64_t{parse_hex(*sum29, "sum29")} << 32 | parse_hex(*sum31, "sum31")});
    }
    header_.extent = datasets_[0].get_extent();
  }

  Handle file_;
  std::vector<LinkDataset> datasets_;
};

}  // namespace

std::unique_ptr<GaugeFile> open_hdf5(const std::string& path) {
  const auto lock = hdf5::lock();
  return std::make_unique<Hdf5File>(path);
}

}  // namespace invert
