#include "io/field_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "io/atomic_file.hpp"
#include "io/blocks.hpp"
#include "io/checksum.hpp"
#include "io/hdf5_arrays.hpp"
#include "io/raw_file.hpp"
#include "io/striped_writer.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

using hdf5::Handle;

std::uint64_t compute_field_bytes(const FieldDataset& field, const Coord& lattice) {
  return hdf5::get_element_count(field.site_shape) * compute_volume(lattice) * 2 * sizeof(double);
}

// Returns the file offset of the dataset's values.
std::uint64_t create_dataset(hid_t file, const FieldDataset& field, const Coord& lattice) {
  const std::string action = "create " + field.name;
  const Handle layout(H5Pcreate(H5P_DATASET_CREATE), action);
  H5Pset_alloc_time(layout, H5D_ALLOC_TIME_EARLY);
  H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER);
  H5Pset_obj_track_times(layout, false);
  const Handle link_properties(H5Pcreate(H5P_LINK_CREATE), action);
  H5Pset_create_intermediate_group(link_properties, 1);
  hdf5::Shape shape(lattice.rbegin(), lattice.rend());
  shape.insert(shape.end(), field.site_shape.begin(), field.site_shape.end());
  const Handle dataset(H5Dcreate2(file, field.name.c_str(), hdf5::make_complex_type(H5T_IEEE_F64LE),
                                  hdf5::make_dataspace(shape), link_properties, layout, H5P_DEFAULT),
                       action);
  field.write_attributes(dataset);
  return H5Dget_offset(dataset);
}

// Plain positioned writes report a failure on the rank where it happens; a collective MPI-IO write need not. Returns
// the checksum. Collective.
std::uint64_t write_sites(const std::string& path, std::uint64_t offset, const FieldDataset& field,
                          const Geometry& geometry, const Communicator& ranks) {
  std::unique_ptr<RawFile> file;
  ranks.run_and_propagate_errors([&] { file = std::make_unique<RawFile>(path, RawFile::kUpdate); });
  std::uint64_t checksum = 0;
  for (int t = 0; t < geometry.get_local_extent()[kTime]; ++t) {
    const Geometry slice = select_time_slices(geometry, t, 1);
    const std::vector<std::complex<double>> values = field.read_time_slice(t);
    const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
    const std::size_t site_bytes = bytes.size() / slice.get_volume();
    const ContiguousRanges ranges(slice, slice.get_volume());
    std::vector<FileSegment> segments(ranges.size());
    for (int n = 0; n < ranges.size(); ++n) {
      const SiteRange range = ranges[n];
      segments[n] = {offset + range.global_first * site_bytes,
                     bytes.subspan(range.first * site_bytes, range.count * site_bytes)};
    }
    write_striped(*file, segments, ranks);
    checksum ^= compute_block_checksum(bytes, slice);
  }
  ranks.run_and_propagate_errors([&] { file->flush_to_disk(); });
  return xor_over_ranks(checksum, ranks);
}

// This rank's term of the checksum, for an equal share of the planes of constant z and t.
std::uint64_t read_checksum_term(hid_t dataset, const std::string& name, const Communicator& ranks) {
  hdf5::Shape count = hdf5::get_shape(dataset);
  if (count.size() <= kDims)
    throw std::runtime_error(fmt::format("{} has the wrong shape: {} axes", name, count.size()));
  const Coord lattice{static_cast<int>(count[3]), static_cast<int>(count[2]), static_cast<int>(count[1]),
                      static_cast<int>(count[0])};
  count[0] = count[1] = 1;
  std::vector<std::byte> plane(hdf5::get_element_count(count) * 2 * sizeof(double));
  const std::int64_t plane_count = std::int64_t{lattice[2]} * lattice[kTime];
  std::uint64_t term = 0;
  for (auto n = static_cast<int>(plane_count * ranks.get_rank() / ranks.size());
       n < plane_count * (ranks.get_rank() + 1) / ranks.size(); ++n) {
    const Coord origin{0, 0, n % lattice[2], n / lattice[2]};
    hdf5::read_sites(dataset, name, hdf5::make_complex_type(H5T_IEEE_F64LE), origin, {lattice[0], lattice[1], 1, 1},
                     plane.data());
    term ^= compute_block_checksum(plane, {lattice, {lattice[0], lattice[1], 1, 1}, origin, 0});
  }
  return term;
}

}  // namespace

std::uint64_t verify_field(const std::string& path, const std::string& name, const Communicator& ranks) {
  std::uint64_t term = 0;
  std::optional<std::int64_t> expected;
  ranks.run_and_propagate_errors([&] {
    const auto lock = hdf5::lock();
    const Handle dataset(H5Dopen2(hdf5::open_file(path), name.c_str(), H5P_DEFAULT), "open " + name);
    expected = hdf5::read_integer_attribute(dataset, hdf5::kChecksumAttribute);
    term = read_checksum_term(dataset, name, ranks);
  });
  const std::uint64_t checksum = xor_over_ranks(term, ranks);
  if (ranks.all(expected == static_cast<std::int64_t>(checksum))) return checksum;
  throw CollectiveError(fmt::format("checksum mismatch in the dataset {}", name));
}

// The root rank closes the file while the others write to it, so that no page is dirty on two hosts at once.
void write_field_file(const std::string& path, const FileContents& contents, const Geometry& geometry,
                      const Communicator& ranks) {
  constexpr std::uint64_t kHeaderBytes = 16 << 10;
  constexpr hsize_t kPageBytes = 4096;
  std::optional<AtomicFile> output;
  std::vector<std::uint64_t> offsets(contents.fields.size());
  const auto close_file = [&](Handle& file) {
    hdf5::check(H5Fflush(file, H5F_SCOPE_LOCAL), "write " + path);
    file.close("write " + path);
    RawFile(output->get_temporary_path(), RawFile::kUpdate).flush_to_disk();
  };

  ranks.run_on_root([&] {
    const auto lock = hdf5::lock();
    std::uint64_t bytes = kHeaderBytes + contents.metadata_bytes;
    for (const FieldDataset& field : contents.fields)
      bytes += kHeaderBytes + compute_field_bytes(field, geometry.get_global_extent());
    output.emplace(path).reserve(bytes);  // reports a full disk more clearly than HDF5
    const Handle access = hdf5::make_file_access();
    H5Pset_alignment(access, 2 * kPageBytes, kPageBytes);
    Handle file(H5Fcreate(output->get_temporary_path().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access), "create " + path);
    hdf5::write_attribute(file, "invert_format_version", hdf5::kFormatVersion);
    if (contents.write_metadata) contents.write_metadata(file);
    for (std::size_t i = 0; i < offsets.size(); ++i)
      offsets[i] = create_dataset(file, contents.fields[i], geometry.get_global_extent());
    close_file(file);
  });
  const std::string temporary_path = ranks.broadcast(output ? output->get_temporary_path().string() : "");
  std::vector<std::uint64_t> checksums(offsets.size());
  for (std::size_t i = 0; i < offsets.size(); ++i)
    checksums[i] = write_sites(temporary_path, ranks.gather(offsets[i]).front(), contents.fields[i], geometry, ranks);
  ranks.run_on_root([&] {
    if (contents.fields.empty()) return;
    const auto lock = hdf5::lock();
    Handle file(H5Fopen(temporary_path.c_str(), H5F_ACC_RDWR, hdf5::make_file_access()), "write " + path);
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      const Handle dataset(H5Dopen2(file, contents.fields[i].name.c_str(), H5P_DEFAULT), "write " + path);
      hdf5::write_attribute(dataset, hdf5::kChecksumAttribute, static_cast<std::int64_t>(checksums[i]));
    }
    close_file(file);
  });
  try {
    for (const FieldDataset& field : contents.fields) verify_field(temporary_path, field.name, ranks);
  } catch (const CollectiveError& error) {
    throw CollectiveError(
        fmt::format("cannot write {}: the file does not read back as written ({})", path, error.what()));
  }
  ranks.run_on_root([&] { output->commit_exclusive(); });
}

}  // namespace invert
