#include "io/hdf5_arrays.hpp"

#include <algorithm>
#include <stdexcept>

namespace invert::hdf5 {
namespace {

constexpr std::size_t kMaxComplexBytes = 64;  // HDF5 itself trusts the sizes in a corrupted type
constexpr const char* kTypeAction = "read the type of a dataset";

// HDF5 2 has a class for complex numbers, with the memory layout of the compound.
#if H5_VERSION_GE(2, 0, 0)
bool is_native_complex(hid_t type) { return H5Tget_class(type) == H5T_COMPLEX; }
Handle make_native_complex(hid_t real) { return {H5Tcomplex_create(real), "make a complex type"}; }
#else
bool is_native_complex(hid_t /*type*/) { return false; }
Handle make_native_complex(hid_t real) { return make_complex_type(real); }
#endif

bool is_array(hid_t type) { return H5Tget_class(type) == H5T_ARRAY; }

Shape get_array_shape(hid_t array) {
  Shape shape(std::max(0, H5Tget_array_ndims(array)));
  H5Tget_array_dims2(array, shape.data());
  return shape;
}

void append_array_axes(Shape& shape, hid_t type) {
  if (!is_array(type)) return;
  std::ranges::copy(get_array_shape(type), std::back_inserter(shape));
  append_array_axes(shape, Handle(H5Tget_super(type), kTypeAction));
}

bool has_real_member(hid_t type, const char* member) {
  const int index = H5Tget_class(type) == H5T_COMPOUND ? H5Tget_member_index(type, member) : -1;
  return index >= 0 && H5Tget_member_class(type, index) == H5T_FLOAT && H5Tget_size(type) <= kMaxComplexBytes &&
         H5Tget_member_offset(type, index) + H5Tget_size(Handle(H5Tget_member_type(type, index), kTypeAction)) <=
             H5Tget_size(type);
}

}  // namespace

Shape get_full_shape(hid_t dataset) {
  Shape shape = get_shape(dataset);
  append_array_axes(shape, Handle(H5Dget_type(dataset), kTypeAction));
  return shape;
}

Shape replace_lattice_axes(const Coord& x, Shape axes) {
  std::ranges::reverse_copy(x, axes.begin());
  return axes;
}

Handle get_complex_type(hid_t type, const std::string& dataset_name) {
  if (is_array(type)) return get_complex_type(Handle(H5Tget_super(type), kTypeAction), dataset_name);
  if (!is_native_complex(type) && !(has_real_member(type, "r") && has_real_member(type, "i")))
    throw std::runtime_error(dataset_name + " must hold complex numbers: a compound of two floats named r and i");
  return {H5Tcopy(type), kTypeAction};
}

Handle replace_real_type(hid_t complex, hid_t real) {
  return is_native_complex(complex) ? make_native_complex(real) : make_complex_type(real);
}

Handle convert_to_double_type(hid_t type) {
  if (!is_array(type)) return replace_real_type(type, H5T_NATIVE_DOUBLE);
  const Shape shape = get_array_shape(type);
  return {H5Tarray_create2(convert_to_double_type(Handle(H5Tget_super(type), kTypeAction)), shape.size(), shape.data()),
          kTypeAction};
}

void read_sites(hid_t dataset, const std::string& name, hid_t memory_type, const Coord& origin, const Coord& extent,
                void* buffer) {
  const auto guard = lock();
  const Shape count = replace_lattice_axes(extent, get_shape(dataset));
  const Shape start = replace_lattice_axes(origin, Shape(count.size()));
  const Handle space(H5Dget_space(dataset), "read " + name);
  check(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr), "read " + name);
  check(H5Dread(dataset, memory_type, make_dataspace(count), space, H5P_DEFAULT, buffer), "read " + name);
}

}  // namespace invert::hdf5
