// Wrappers of HDF5's C interface for readers and writers: owning handles, errors, complex types, attributes.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace invert::hdf5 {

// Of every file that invert writes.
constexpr std::int64_t kFormatVersion = 1;
constexpr const char* kChecksumAttribute = "checksum";

// Few HDF5 builds are thread-safe, so every HDF5 call must hold this lock. It also disables HDF5's printing of the
// error stack; check() reports the cause instead.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock();

// Throws "cannot <action>: <HDF5's innermost reason>" if `status` is negative.
void check(std::int64_t status, const std::string& action);

class Handle {
 public:
  Handle(hid_t id, const std::string& action) : id_(id) { check(id, action); }
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&&) = delete;
  ~Handle() {
    const auto guard = lock();
    if (id_ >= 0) H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }
  // Unlike the destructor, reports a failure.
  void close(const std::string& action) { check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)), action); }

 private:
  hid_t id_;
};

using Shape = std::vector<hsize_t>;

bool is_hdf5(const std::string& path);
// File access without locks, which many cluster file systems lack. A committed file never changes, so it needs none.
Handle make_file_access();
Handle open_file(const std::string& path);
// The absolute names of all groups, datasets and named types.
std::vector<std::string> list_objects(hid_t file);
// Returns nullopt unless invert wrote `file`. Throws if the version exceeds kFormatVersion.
std::optional<std::int64_t> read_format_version(hid_t file);

// The compound {r, i} of two numbers of type `real`.
Handle make_complex_type(hid_t real);
Handle make_dataspace(const Shape& shape);
Shape get_shape(hid_t dataset);
hsize_t get_element_count(const Shape& shape);

void write_attribute(hid_t object, const char* name, std::int64_t value);
void write_attribute(hid_t object, const char* name, double value);
void write_attribute(hid_t object, const char* name, const std::string& value);
void write_attribute(hid_t object, const char* name, const std::vector<std::int64_t>& values);
void write_attribute(hid_t object, const char* name, const std::vector<double>& values);
void write_attribute(hid_t object, const char* name, const std::vector<std::string>& values);

// These return nullopt if the attribute `name` is absent, or is not a single value of the requested type class.
std::optional<std::int64_t> read_integer_attribute(hid_t object, const char* name);
std::optional<double> read_real_attribute(hid_t object, const char* name);
std::optional<std::string> read_text_attribute(hid_t object, const char* name);

}  // namespace invert::hdf5
