// Lattice fields of complex numbers as other codes store them in HDF5. A complex number is the compound {r, i} or the
// type of HDF5 2, and arrays as elements count as trailing axes.
#pragma once

#include "comms/coord.hpp"
#include "io/hdf5.hpp"

namespace invert::hdf5 {

Shape get_full_shape(hid_t dataset);
// Returns `axes` with its first four entries replaced by `x`, in the order t z y x.
Shape replace_lattice_axes(const Coord& x, Shape axes);

// The complex type within the arrays of `type`. Throws an error that names `dataset_name` if there is none.
Handle get_complex_type(hid_t type, const std::string& dataset_name);
// The kind of complex type that `complex` is, with parts of type `real`.
Handle replace_real_type(hid_t complex, hid_t real);
// `type` with native doubles as the parts of its complex numbers.
Handle convert_to_double_type(hid_t type);

// Reads the sites from `origin` to `origin` + `extent`.
void read_sites(hid_t dataset, const std::string& name, hid_t memory_type, const Coord& origin, const Coord& extent,
                void* buffer);

}  // namespace invert::hdf5
