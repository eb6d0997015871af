#include "io/result_file.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "dirac/algebra/su3.hpp"
#include "io/checksum.hpp"

namespace invert {
namespace {

using hdf5::Handle;

template <class T>
Handle make_memory_type() {
  if constexpr (std::is_arithmetic_v<T>) {
    return {H5Tcopy(std::is_integral_v<T> ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE), "make a type"};
  } else {
    return hdf5::make_complex_type(H5T_NATIVE_DOUBLE);
  }
}

template <class T>
void write_array(hid_t file, const std::string& name, const hdf5::Shape& shape, const std::vector<T>& values) {
  const std::string action = "write " + name;
  const Handle dataset(H5Dcreate2(file, name.c_str(), make_memory_type<T>(), hdf5::make_dataspace(shape), H5P_DEFAULT,
                                  H5P_DEFAULT, H5P_DEFAULT),
                       action);
  hdf5::check(H5Dwrite(dataset, make_memory_type<T>(), H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()), action);
  hdf5::write_attribute(dataset, hdf5::kChecksumAttribute,
                        std::int64_t{compute_crc32(std::as_bytes(std::span(values)))});
  hdf5::check(H5Dflush(dataset), action);
}

// HDF5 looks for a bare file name beside the file that has the link, so the directory can be moved.
void write_link(hid_t file, const std::string& name, const DatasetLocation& target) {
  const std::string action = "link " + name;
  const Handle properties(H5Pcreate(H5P_LINK_CREATE), action);
  H5Pset_create_intermediate_group(properties, 1);
  hdf5::check(H5Lcreate_external(std::filesystem::path(target.path).filename().c_str(), target.dataset.c_str(), file,
                                 name.c_str(), properties, H5P_DEFAULT),
              action);
}

template <class T>
T require_attribute(const std::optional<T>& value, const char* name) {
  if (!value) throw std::runtime_error(fmt::format("not a result of invert: missing attribute {}", name));
  return *value;
}

}  // namespace

std::string get_propagator_name(std::size_t mass) { return fmt::format("/propagators/{}", mass); }

void write_result(const std::string& path, const ResultData& data, std::span<const PropagatorDataset> propagators,
                  const Geometry& geometry, const Communicator& ranks) {
  constexpr hsize_t kSpinCount = 4;
  FileContents contents{.metadata_bytes = 1 << 16};
  for (const auto& [name, array] : data.arrays) {
    contents.metadata_bytes +=
        std::visit([](const auto& values) { return std::span(values).size_bytes(); }, array.values);
  }
  contents.write_metadata = [&](hid_t file) {
    for (const auto& entry : data.attributes) {
      std::visit([&](const auto& value) { hdf5::write_attribute(file, entry.first.c_str(), value); }, entry.second);
    }
    for (const auto& entry : data.arrays) {
      std::visit([&](const auto& values) { write_array(file, entry.first, entry.second.shape, values); },
                 entry.second.values);
    }
    for (const auto& [name, target] : data.links) write_link(file, name, target);
  };

  for (const PropagatorDataset& propagator : propagators) {
    contents.fields.push_back({get_propagator_name(propagator.mass),
                               {kSpinCount, kSpinCount, kColours, kColours},
                               propagator.read_time_slice,
                               [&](hid_t dataset) { hdf5::write_attribute(dataset, "kappa", propagator.kappa); }});
  }
  write_field_file(path, contents, geometry, ranks);
}

ResultFile::ResultFile(const std::string& path) : path_(path), file_(hdf5::open_file(path)) {
  require_attribute(hdf5::read_format_version(file_), "invert_format_version");
}

std::string ResultFile::read_text(const char* attribute) const {
  return require_attribute(hdf5::read_text_attribute(file_, attribute), attribute);
}

std::int64_t ResultFile::read_integer(const char* attribute) const {
  return require_attribute(hdf5::read_integer_attribute(file_, attribute), attribute);
}

double ResultFile::read_real(const char* attribute) const {
  return require_attribute(hdf5::read_real_attribute(file_, attribute), attribute);
}

bool ResultFile::is_external_link(const std::string& name) const {
  H5L_info_t link{};
  hdf5::check(H5Lget_info(file_, name.c_str(), &link, H5P_DEFAULT), "open the dataset " + name);
  return link.type == H5L_TYPE_EXTERNAL;
}

void ResultFile::read_metadata() const {
  const auto read_attribute = [](hid_t object, const char* name, const H5A_info_t* info, void* /*unused*/) -> herr_t {
    try {
      const Handle attribute(H5Aopen(object, name, H5P_DEFAULT), name);
      const Handle type(H5Aget_type(attribute), name);
      const Handle space(H5Aget_space(attribute), name);
      std::vector<std::byte> values(
          std::max<std::size_t>(info->data_size, H5Tget_size(type) * H5Sget_simple_extent_npoints(space)));
      hdf5::check(H5Aread(attribute, type, values.data()), name);
      if (H5Tis_variable_str(type) <= 0) return 0;
      for (char* text : std::span(reinterpret_cast<char**>(values.data()), H5Sget_simple_extent_npoints(space)))
        H5free_memory(text);
      return 0;
    } catch (const std::exception&) {
      return -1;
    }
  };
  std::vector<std::string> names = hdf5::list_objects(file_);
  names.emplace_back("/");
  for (const std::string& name : names) {
    const Handle object(H5Oopen(file_, name.c_str(), H5P_DEFAULT), "open " + name);
    if (H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, read_attribute, nullptr) < 0)
      throw std::runtime_error("cannot read the attributes of " + name);
    if (H5Iget_type(object) == H5I_DATASET) H5Dget_storage_size(object);
  }
}

std::size_t ResultFile::get_dataset_size(const std::string& name) const {
  return hdf5::get_element_count(
      hdf5::get_shape(Handle(H5Dopen2(file_, name.c_str(), H5P_DEFAULT), "open the dataset " + name)));
}

template <class T>
std::vector<T> ResultFile::read_array(const char* name, std::size_t size) const {
  const std::string action = fmt::format("read the dataset {}", name);
  const Handle dataset(H5Dopen2(file_, name, H5P_DEFAULT), action);
  if (hdf5::get_element_count(hdf5::get_shape(dataset)) != size)
    throw std::runtime_error(fmt::format("the dataset {} has the wrong shape: expected {} elements", name, size));
  std::vector<T> values(size);
  hdf5::check(H5Dread(dataset, make_memory_type<T>(), H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()), action);
  if (hdf5::read_integer_attribute(dataset, hdf5::kChecksumAttribute) !=
      compute_crc32(std::as_bytes(std::span(values)))) {
    throw std::runtime_error(fmt::format("checksum mismatch in the dataset {}", name));
  }
  return values;
}

template std::vector<std::int64_t> ResultFile::read_array(const char*, std::size_t) const;
template std::vector<double> ResultFile::read_array(const char*, std::size_t) const;
template std::vector<std::complex<double>> ResultFile::read_array(const char*, std::size_t) const;

}  // namespace invert
