#include "api/python/module.hpp"

NB_MODULE(_core, module) {
  namespace nb = nanobind;
  namespace python = invert::python;

  nb::set_leak_warnings(false);  // the interpreter need not collect a script's globals at exit
  module.attr("VERSION") = INVERT_PACKAGE_VERSION;
  const nb::exception<invert::UsageError> usage_error(module, "UsageError", PyExc_ValueError);
  const nb::exception<invert::CollectiveError> collective_error(module, "CollectiveError", PyExc_RuntimeError);
  usage_error.attr("__doc__") = "An invalid parameter.";
  collective_error.attr("__doc__") = "A failure on all ranks at once, such as an invalid file. They can continue.";
  // Runs the destructor of an instance of one of these classes now, whatever references to it remain.
  module.def(
      "destroy",
      [](nb::handle instance) {
        if (nb::inst_check(instance) && nb::inst_ready(instance)) nb::inst_destruct(instance);
      },
      nb::arg("instance"));

  python::bind_array_view(module);
  python::bind_ranks(module);
  python::bind_fields(module);
  python::bind_solver(module);
  python::bind_results(module);
}
