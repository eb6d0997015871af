// The extension module invert._core: the C++ library, one to one. The package around it validates arguments, keeps the
// ranks in agreement, and decides when objects are destroyed.
//
// After changing a signature, regenerate invert/_core.pyi as docs/python.md describes.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "api/implementation.hpp"
#include "api/invert.hpp"
#include "api/named_parameters.hpp"

namespace invert::python {

namespace nb = nanobind;
using nb::literals::operator""_a;

// An array of another library, held through its DLPack capsule.
struct ArrayView {
  nb::ndarray<nb::ro> array;

  // Throws a UsageError unless the array is of complex128 and in C order.
  std::span<const std::complex<double>> get_values() const;
  // For an array that the package has allocated.
  std::span<std::complex<double>> get_writable_values() const;
};

// Each adds the classes and functions of one source file.
void bind_array_view(nb::module_& module);
void bind_ranks(nb::module_& module);
void bind_fields(nb::module_& module);
void bind_solver(nb::module_& module);
void bind_results(nb::module_& module);

}  // namespace invert::python
