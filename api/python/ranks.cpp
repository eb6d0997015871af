// MPI, the Context, and the messages by which the package keeps its ranks in agreement.
#include <chrono>
#include <thread>

#include "api/python/module.hpp"
#include "comms/mpi_session.hpp"

namespace invert::python {
namespace {

bool is_mpi_initialized() {
  int is_initialized = 0;
  MPI_Initialized(&is_initialized);
  return is_initialized != 0;
}

// A communicator of its own, so that a rank that has failed cannot match a message of the library.
struct Ranks {
  // `fortran_handle` is that of an mpi4py communicator.
  static Ranks duplicate(std::optional<MPI_Fint> fortran_handle) {
    api::check_communicator(MPI_COMM_WORLD);
    MPI_Comm handle = fortran_handle ? MPI_Comm_f2c(*fortran_handle) : MPI_COMM_WORLD;
    api::check_communicator(handle);
    return {Communicator::duplicate(handle)};
  }

  // Empty if not all ranks have called it within `timeout` seconds. The job must then be aborted.
  std::optional<std::vector<std::int64_t>> compute_minima(std::vector<std::int64_t> values,
                                                          std::optional<double> timeout) {
    using Seconds = std::chrono::duration<double>;
    buffer = std::move(values);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, buffer.data(), static_cast<int>(buffer.size()), MPI_INT64_T, MPI_MIN,
                   communicator.get_handle(), &request);
    if (!timeout) MPI_Wait(&request, MPI_STATUS_IGNORE);
    const auto deadline = std::chrono::steady_clock::now() + Seconds(timeout.value_or(0));
    for (int is_done = 0; MPI_Test(&request, &is_done, MPI_STATUS_IGNORE), is_done == 0;) {
      if (std::chrono::steady_clock::now() > deadline) return std::nullopt;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return buffer;
  }

  Communicator communicator;
  std::vector<std::int64_t> buffer;  // outlives a request that has timed out
};

int count_world_ranks() {
  int size = 1;
  if (is_mpi_initialized() && !is_mpi_finalized()) MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

void sum_in_place(const Ranks& ranks, const ArrayView& array) {
  constexpr std::size_t kMaxCount = 1 << 26;  // of one message
  const std::span values = array.get_writable_values();
  for (std::size_t first = 0; first < values.size(); first += kMaxCount)
    ranks.communicator.sum({reinterpret_cast<double*>(&values[first]), 2 * std::min(kMaxCount, values.size() - first)});
}

}  // namespace

void bind_ranks(nb::module_& module) {
  module.def("is_mpi_initialized", is_mpi_initialized)
      .def("is_mpi_finalized", is_mpi_finalized)
      .def("count_world_ranks", count_world_ranks)
      .def("abort_job", [](int exit_code) { MPI_Abort(MPI_COMM_WORLD, exit_code); }, "exit_code"_a);
  nb::class_<MpiSession>(module, "MpiSession").def(nb::init<>());

  nb::class_<Ranks>(module, "Ranks")
      .def_static("duplicate", Ranks::duplicate, "fortran_handle"_a.none())
      .def_prop_ro("rank", [](const Ranks& ranks) { return ranks.communicator.get_rank(); })
      .def_prop_ro("size", [](const Ranks& ranks) { return ranks.communicator.size(); })
      .def("compute_minima", &Ranks::compute_minima, "values"_a, "timeout"_a.none())
      .def(
          "gather", [](const Ranks& ranks, const std::string& text) { return ranks.communicator.gather(text); },
          "text"_a)
      .def("sum_in_place", sum_in_place, "array"_a);

  nb::class_<api::ParameterSet>(module, "ParameterSet")
      .def(
          "__init__",
          [](api::ParameterSet* self, const api::NamedParameters& parameters) {
            new (self) api::ParameterSet(api::parse_parameters(parameters));
          },
          "parameters"_a)
      .def_prop_ro("kappa", [](const api::ParameterSet& set) { return set.wilson.kappa; });

  nb::class_<api::Context>(module, "Context")
      .def(
          "__init__",
          [](api::Context* self, const Ranks& ranks, const api::ParameterSet& set) {
            api::ContextOptions options = set.context;
            options.communicator = ranks.communicator.get_handle();
            new (self) api::Context(options);
          },
          "ranks"_a, "parameters"_a)
      .def_prop_ro("is_gpu", &api::Context::is_gpu)
      .def_prop_ro("device_ordinal", &api::Context::get_device_ordinal)
      .def_prop_ro(
          "cuda_stream",
          [](const api::Context& context) { return reinterpret_cast<std::uintptr_t>(context.get_cuda_stream()); })
      .def("describe_processor", &api::Context::describe_processor)
      .def("synchronize", &api::Context::synchronize);
}

}  // namespace invert::python
