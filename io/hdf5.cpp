#include "io/hdf5.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <stdexcept>

namespace invert::hdf5 {
namespace {

void write_values(hid_t object, const char* name, hid_t type, const Shape& shape, const void* values) {
  const std::string action = fmt::format("write the attribute {}", name);
  const Handle attribute(H5Acreate2(object, name, type, make_dataspace(shape), H5P_DEFAULT, H5P_DEFAULT), action);
  check(H5Awrite(attribute, type, values), action);
}

Handle make_string_type() {
  Handle type(H5Tcopy(H5T_C_S1), "make a string type");
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

std::optional<Handle> open_scalar_attribute(hid_t object, const char* name, H5T_class_t type_class) {
  if (H5Aexists(object, name) <= 0) return std::nullopt;
  const std::string action = fmt::format("read the attribute {}", name);
  Handle attribute(H5Aopen(object, name, H5P_DEFAULT), action);
  if (H5Tget_class(Handle(H5Aget_type(attribute), action)) != type_class ||
      H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute), action)) != 1) {
    return std::nullopt;
  }
  return attribute;
}

template <class T>
std::optional<T> read_number(hid_t object, const char* name, hid_t type) {
  const std::optional<Handle> attribute = open_scalar_attribute(object, name, H5Tget_class(type));
  if (!attribute) return std::nullopt;
  T value = 0;
  check(H5Aread(*attribute, type, &value), fmt::format("read the attribute {}", name));
  return value;
}

}  // namespace

// HDF5's own clean-up at exit crashes on a file that a full disk kept it from closing.
std::unique_lock<std::recursive_mutex> lock() {
  static std::recursive_mutex mutex;
  std::unique_lock guard(mutex);
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return guard;
}

void check(std::int64_t status, const std::string& action) {
  if (status >= 0) return;
  std::string reason;
  const auto keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &reason);
  std::ranges::replace(reason, '\n', ' ');
  throw std::runtime_error(fmt::format("cannot {}: {}", action, reason));
}

bool is_hdf5(const std::string& path) {
  const auto guard = lock();
  return H5Fis_hdf5(path.c_str()) > 0;
}

Handle make_file_access() {
  Handle access(H5Pcreate(H5P_FILE_ACCESS), "make a property list");
  H5Pset_file_locking(access, false, true);
  return access;
}

Handle open_file(const std::string& path) {
  return {H5Fopen(path.c_str(), H5F_ACC_RDONLY, make_file_access()), "open the file"};
}

std::vector<std::string> list_objects(hid_t file) {
  std::vector<std::string> names;
  const auto collect = [](hid_t /*group*/, const char* name, const H5L_info_t* link, void* list) -> herr_t {
    if (link->type == H5L_TYPE_HARD) static_cast<std::vector<std::string>*>(list)->push_back(std::string("/") + name);
    return 0;
  };
  check(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, collect, &names), "list the datasets");
  return names;
}

std::optional<std::int64_t> read_format_version(hid_t file) {
  const auto version = read_integer_attribute(file, "invert_format_version");
  if (version && *version > kFormatVersion)
    throw std::runtime_error(fmt::format("unsupported format version {}: needs a newer invert", *version));
  return version;
}

Handle make_complex_type(hid_t real) {
  const std::size_t size = H5Tget_size(real);
  Handle type(H5Tcreate(H5T_COMPOUND, 2 * size), "make a complex type");
  H5Tinsert(type, "r", 0, real);
  H5Tinsert(type, "i", size, real);
  return type;
}

Handle make_dataspace(const Shape& shape) {
  return {H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr), "make a dataspace"};
}

Shape get_shape(hid_t dataset) {
  const Handle space(H5Dget_space(dataset), "read the shape of a dataset");
  Shape shape(std::max(0, H5Sget_simple_extent_ndims(space)));
  H5Sget_simple_extent_dims(space, shape.data(), nullptr);
  return shape;
}

hsize_t get_element_count(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), hsize_t{1}, std::multiplies());
}

void write_attribute(hid_t object, const char* name, std::int64_t value) {
  write_values(object, name, H5T_NATIVE_INT64, {}, &value);
}

void write_attribute(hid_t object, const char* name, double value) {
  write_values(object, name, H5T_NATIVE_DOUBLE, {}, &value);
}

void write_attribute(hid_t object, const char* name, const std::string& value) {
  const char* text = value.c_str();
  write_values(object, name, make_string_type(), {}, static_cast<const void*>(&text));
}

void write_attribute(hid_t object, const char* name, const std::vector<std::int64_t>& values) {
  write_values(object, name, H5T_NATIVE_INT64, {values.size()}, values.data());
}

void write_attribute(hid_t object, const char* name, const std::vector<double>& values) {
  write_values(object, name, H5T_NATIVE_DOUBLE, {values.size()}, values.data());
}

void write_attribute(hid_t object, const char* name, const std::vector<std::string>& values) {
  std::vector<const char*> texts(values.size());
  std::ranges::transform(values, texts.begin(), [](const std::string& value) { return value.c_str(); });
  write_values(object, name, make_string_type(), {texts.size()}, static_cast<const void*>(texts.data()));
}

std::optional<std::int64_t> read_integer_attribute(hid_t object, const char* name) {
  return read_number<std::int64_t>(object, name, H5T_NATIVE_INT64);
}

std::optional<double> read_real_attribute(hid_t object, const char* name) {
  return read_number<double>(object, name, H5T_NATIVE_DOUBLE);
}

std::optional<std::string> read_text_attribute(hid_t object, const char* name) {
  const std::optional<Handle> attribute = open_scalar_attribute(object, name, H5T_STRING);
  if (!attribute) return std::nullopt;
  const std::string action = fmt::format("read the attribute {}", name);
  const Handle type(H5Aget_type(*attribute), action);
  if (H5Tis_variable_str(type) <= 0) {
    std::string text(H5Tget_size(type), '\0');
    check(H5Aread(*attribute, type, text.data()), action);
    return text.substr(0, text.find('\0'));
  }
  char* text = nullptr;
  check(H5Aread(*attribute, type, static_cast<void*>(&text)), action);
  const std::unique_ptr<char, decltype(&H5free_memory)> owner(text, H5free_memory);
  return text != nullptr ? text : "";
}

}  // namespace invert::hdf5
