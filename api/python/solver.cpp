// Operators, solvers and gauge fixing. An iteration keeps the GIL, but calls into Python every few dozen steps, where
// signal handlers and other threads run.
#include "api/python/module.hpp"

namespace invert::python {
namespace {

using StopRequest = nb::typed<nb::callable, bool()>;

// Why an iteration was cancelled, if it was.
struct Cancellation {
  // The progress callback, which is collective.
  ProgressCallback make_callback(const api::Lattice& lattice, const StopRequest& should_stop) {
    return [this, &ranks = api::Access::get(lattice).context.get_ranks(), &should_stop](double /*fraction*/) {
      if (is_stopped || is_interrupted) return false;
      try {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        is_stopped = nb::cast<bool>(should_stop());
      } catch (const nb::python_error& error) {
        exception = nb::borrow(error.value());
      }
      const double cause = ranks.max(exception ? 2 : static_cast<double>(is_stopped));
      is_stopped = cause == 1;
      is_interrupted = cause == 2;
      return cause == 0;
    };
  }

  bool is_stopped = false;              // by the StopRequest of any rank
  bool is_interrupted = false;          // by an exception on any rank
  std::optional<nb::object> exception;  // on this rank
};

struct SolveOutcome : Cancellation {
  void record(const SolveReport& report, const SolverParameters& parameters) {
    method = to_string(parameters.method);
    for (const RhsReport& rhs : report.rhs) {
      iterations.push_back(rhs.iterations);
      residuals.push_back(rhs.true_residual);
    }
    setup_seconds = report.setup_seconds;
    failure = api::describe_failure(report, parameters);
  }

  std::string method;
  std::vector<int> iterations;
  std::vector<double> residuals;
  double setup_seconds = 0;
  std::string failure;  // empty if all right-hand sides have converged
};

SolveOutcome solve_field(api::Solver& solver, const api::SpinorField& source, const api::SpinorField& solution,
                         const StopRequest& should_stop, bool refines_to_rounding) {
  SolveOutcome outcome;
  const api::SolveOptions options{outcome.make_callback(source.get_lattice(), should_stop), refines_to_rounding};
  outcome.record(solver.solve(source, solution, options).solve, solver.get_parameters());
  return outcome;
}

SolveOutcome solve_array(api::Solver& solver, const api::Lattice& lattice, const ArrayView& source,
                         const ArrayView& solution, const StopRequest& should_stop, bool refines_to_rounding) {
  SolveOutcome outcome;
  const api::SolveOptions options{outcome.make_callback(lattice, should_stop), refines_to_rounding};
  outcome.record(solver.solve(source.get_values(), solution.get_writable_values(), options), solver.get_parameters());
  return outcome;
}

Cancellation fix_gauge_in_place(api::GaugeField& gauge, const api::ParameterSet& set, const StopRequest& should_stop) {
  Cancellation cancellation;
  gauge.fix_gauge(set.gauge_fixing, cancellation.make_callback(gauge.get_lattice(), should_stop));
  return cancellation;
}

}  // namespace

void bind_solver(nb::module_& module) {
  nb::class_<api::WilsonOperator>(module, "WilsonOperator")
      .def(
          "__init__",
          [](api::WilsonOperator* self, const api::GaugeField& gauge, const api::ParameterSet& set) {
            new (self) api::WilsonOperator(gauge, set.wilson);
          },
          "gauge"_a, "parameters"_a)
      .def("apply", &api::WilsonOperator::apply, "field"_a)
      .def("apply_adjoint", &api::WilsonOperator::apply_adjoint, "field"_a);

  nb::class_<Cancellation>(module, "Cancellation")
      .def_ro("is_stopped", &Cancellation::is_stopped)
      .def_ro("is_interrupted", &Cancellation::is_interrupted)
      .def("take_exception",
           [](Cancellation& cancellation) { return std::exchange(cancellation.exception, {}).value_or(nb::none()); });
  module.def("fix_gauge", fix_gauge_in_place, "gauge"_a, "parameters"_a, "should_stop"_a);

  nb::class_<SolveOutcome, Cancellation>(module, "SolveOutcome")
      .def_ro("method", &SolveOutcome::method)
      .def_ro("iterations", &SolveOutcome::iterations)
      .def_ro("residuals", &SolveOutcome::residuals)
      .def_ro("setup_seconds", &SolveOutcome::setup_seconds)
      .def_ro("failure", &SolveOutcome::failure);

  nb::class_<api::Solver>(module, "Solver")
      .def(
          "__init__",
          [](api::Solver* self, const api::WilsonOperator& wilson, const api::ParameterSet& set) {
            new (self) api::Solver(wilson.get_gauge(), wilson.get_parameters(), set.solver);
          },
          "operator"_a, "parameters"_a)
      .def(
          "set_mass",
          [](api::Solver& solver, const api::WilsonOperator& wilson) {
            solver.set_kappa(wilson.get_parameters().kappa);
            solver.set_mu(wilson.get_parameters().mu);
          },
          "operator"_a)
      .def("solve_field", solve_field, "source"_a, "solution"_a, "should_stop"_a, "refines_to_rounding"_a)
      .def("solve_array", solve_array, "lattice"_a, "source"_a, "solution"_a, "should_stop"_a, "refines_to_rounding"_a);
}

}  // namespace invert::python
