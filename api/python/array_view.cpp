// Arrays of other libraries.
#include "api/python/module.hpp"

namespace invert::python {
namespace {

bool is_in_c_order(const nb::ndarray<nb::ro>& array) {
  std::int64_t stride = 1;
  for (std::size_t axis = array.ndim(); axis-- > 0;) {
    if (array.shape(axis) > 1 && array.stride(axis) != stride) return false;
    stride *= static_cast<std::int64_t>(array.shape(axis));
  }
  return true;
}

bool is_complex128(const nb::ndarray<nb::ro>& array) { return array.dtype() == nb::dtype<std::complex<double>>(); }

}  // namespace

std::span<const std::complex<double>> ArrayView::get_values() const {
  if (!is_complex128(array) || !is_in_c_order(array)) throw UsageError("an array must be complex128 and in C order");
  return {static_cast<const std::complex<double>*>(array.data()), array.size()};
}

std::span<std::complex<double>> ArrayView::get_writable_values() const {
  return {const_cast<std::complex<double>*>(get_values().data()), array.size()};
}

void bind_array_view(nb::module_& module) {
  nb::class_<ArrayView>(module, "ArrayView")
      .def(nb::init<nb::ndarray<nb::ro>>(), "capsule"_a, nb::sig("def __init__(self, capsule: object) -> None"))
      .def_prop_ro("is_complex128", [](const ArrayView& view) { return is_complex128(view.array); })
      .def_prop_ro("is_in_c_order", [](const ArrayView& view) { return is_in_c_order(view.array); })
      .def_prop_ro("shape", [](const ArrayView& view) {
        return std::vector(view.array.shape_ptr(), view.array.shape_ptr() + view.array.ndim());
      });
}

}  // namespace invert::python
