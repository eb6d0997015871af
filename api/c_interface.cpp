// The functions of invert.h, as calls of the C++ library. No exception leaves them.
#include <fmt/format.h>

#include "api/implementation.hpp"
#include "api/invert.h"
#include "api/named_parameters.hpp"
#include "api/wilson_operator.hpp"
#include "comms/text.hpp"

namespace api = invert::api;

struct invert_parameters {
  api::NamedParameters values;
};

struct invert_lattice {
  api::Lattice lattice;
};

struct invert_gauge {
  api::GaugeField gauge;
};

struct invert_solver {
  api::WilsonOperator wilson;
  api::Solver solver;
};

namespace {

using invert::Coord, invert::kDims, invert::UsageError;

constexpr std::size_t kLinkSiteSize = std::size_t{kDims} * invert::Link::kSize;

struct NotConverged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

thread_local std::string error_message;

template <class Work>
invert_status run_call(Work work) noexcept {
  try {
    work();
    return INVERT_SUCCESS;
  } catch (const std::exception& error) {
    error_message = error.what();
    if (dynamic_cast<const UsageError*>(&error) != nullptr) return INVERT_ERROR_ARGUMENT;
    if (dynamic_cast<const invert::CollectiveError*>(&error) != nullptr) return INVERT_ERROR_FAILED;
    return dynamic_cast<const NotConverged*>(&error) != nullptr ? INVERT_ERROR_NOT_CONVERGED : INVERT_ERROR_LOCAL;
  }
}

// Without a handle there is no communicator through which other ranks could learn of the error.
template <class T>
T& dereference(T* pointer, const char* name) {
  if (pointer == nullptr) throw std::invalid_argument(fmt::format("`{}` is NULL", name));
  return *pointer;
}

template <class Handle, class Make>
invert_status create_handle(Handle** handle, const char* name, Make make) {
  return run_call([&] {
    dereference(handle, name) = nullptr;
    *handle = std::make_unique<Handle>(make()).release();
  });
}

api::ParameterSet parse(const invert_parameters* parameters) {
  return parameters != nullptr ? api::parse_parameters(parameters->values) : api::ParameterSet{};
}

void set_parameter(invert_parameters* parameters, const char* name, api::ParameterValue value) {
  api::NamedParameters values = dereference(parameters, "parameters").values;
  values[&dereference(name, "name")] = std::move(value);
  api::parse_parameters(values);
  parameters->values = std::move(values);
}

Coord read_coord(const int* values) { return {values[0], values[1], values[2], values[3]}; }

// The ranks, renumbered so that RankOrder::kRow puts each at its `position`.
invert::Communicator order_ranks(const invert::Communicator& ranks, const Coord& grid, const Coord& position) {
  const std::vector<Coord> positions = ranks.gather(position);
  for (int index = 0; index < ranks.size(); ++index) {
    const Coord expected = invert::from_lexicographic(index, grid);
    if (!std::ranges::contains(positions, expected))
      throw UsageError(fmt::format("no rank has the `position` {} of the grid {}", invert::format_site(expected),
                                   invert::format_extent(grid)));
  }
  MPI_Comm ordered = MPI_COMM_NULL;
  MPI_Comm_split(ranks.get_handle(), 0, static_cast<int>(invert::to_lexicographic(position, grid)), &ordered);
  invert::Communicator result = invert::Communicator::duplicate(ordered);
  MPI_Comm_free(&ordered);
  return result;
}

// An array with `site_size` complex numbers for each local site. All ranks throw if it is NULL on any.
template <class Real>
auto make_span(const api::Lattice& lattice, Real* array, std::size_t site_size, const char* name) {
  using Element = std::conditional_t<std::is_const_v<Real>, const std::complex<double>, std::complex<double>>;
  api::require(lattice, array != nullptr, fmt::format("`{}` is NULL", name));
  return std::span(reinterpret_cast<Element*>(array),
                   site_size * invert::compute_volume(lattice.get_decomposition().local));
}

void copy_links(api::GaugeField& gauge, const double* links) {
  gauge.set_links(make_span(gauge.get_lattice(), links, kLinkSiteSize, "links"));
}

// The complex numbers of a site.
std::size_t get_site_size(const api::Lattice& lattice, int rhs_count) {
  const double max_count = api::Access::get(lattice).context.get_ranks().max(rhs_count);
  api::require(lattice, rhs_count > 0 && rhs_count == max_count,
               fmt::format("`rhs_count` is {}, but must be positive and the same on all ranks", rhs_count));
  return std::size_t{invert::kSpinColours} * rhs_count;
}

}  // namespace

const char* invert_get_error_message() { return error_message.c_str(); }

invert_status invert_create_parameters(invert_parameters** parameters) {
  return create_handle(parameters, "parameters", [] { return invert_parameters{}; });
}

invert_status invert_set_number(invert_parameters* parameters, const char* name, double value) {
  return invert_set_numbers(parameters, name, 1, &value);
}

invert_status invert_set_numbers(invert_parameters* parameters, const char* name, int count, const double* values) {
  return run_call([&] {
    if (count < 1) throw UsageError(fmt::format("`count` is {}, but must be positive", count));
    set_parameter(parameters, name, std::vector(&dereference(values, "values"), values + count));
  });
}

invert_status invert_set_string(invert_parameters* parameters, const char* name, const char* value) {
  return run_call([&] { set_parameter(parameters, name, std::string(&dereference(value, "value"))); });
}

invert_status invert_create_lattice(MPI_Comm communicator, const int extent[4], const int grid[4],
                                    const int position[4], const invert_parameters* parameters,
                                    invert_lattice** lattice) {
  return create_handle(lattice, "lattice", [&] {
    api::check_communicator(communicator);
    api::ParameterSet set = parse(parameters);
    invert::Communicator ranks = invert::Communicator::duplicate(communicator);
    if (!ranks.all(extent != nullptr)) throw UsageError("`extent` is NULL");
    invert::DecompositionRequest request{.global = read_coord(&dereference(extent, "extent"))};
    if (grid != nullptr) request.grid = read_coord(grid);
    const invert::Decomposition decomposition = invert::decompose(request, ranks.size());
    if (position != nullptr) {
      if (grid == nullptr) throw UsageError("`position` needs a `grid`");
      ranks = order_ranks(ranks, decomposition.grid, read_coord(position));
      set.lattice.rank_order = invert::RankOrder::kRow;
    }
    set.context.communicator = ranks.get_handle();
    return api::Lattice(api::Context(set.context), decomposition, set.lattice);
  });
}

invert_status invert_get_block(const invert_lattice* lattice, int origin[4], int extent[4]) {
  return run_call([&] {
    const api::Lattice& own = dereference(lattice, "lattice").lattice;
    std::ranges::copy(own.get_origin(), &dereference(origin, "origin"));
    std::ranges::copy(own.get_decomposition().local, &dereference(extent, "extent"));
  });
}

invert_status invert_create_gauge(const invert_lattice* lattice, const double* links, invert_gauge** gauge) {
  return create_handle(gauge, "gauge", [&] {
    api::GaugeField field(dereference(lattice, "lattice").lattice);
    copy_links(field, links);
    return field;
  });
}

invert_status invert_load_gauge(const invert_lattice* lattice, const char* path, const invert_parameters* parameters,
                                invert_gauge** gauge) {
  return create_handle(gauge, "gauge", [&] {
    api::GaugeField field(dereference(lattice, "lattice").lattice);
    try {
      field.load(&dereference(path, "path"), parse(parameters).load);
    } catch (const invert::CollectiveError& error) {
      throw invert::CollectiveError(fmt::format("cannot load {}: {}", path, error.what()));
    }
    return field;
  });
}

invert_status invert_set_links(invert_gauge* gauge, const double* links) {
  return run_call([&] { copy_links(dereference(gauge, "gauge").gauge, links); });
}

invert_status invert_smear_gauge(const invert_gauge* gauge, const char* smearing, invert_gauge** smeared) {
  return create_handle(smeared, "smeared", [&] {
    return dereference(gauge, "gauge").gauge.smear(invert::parse_link_smearing(&dereference(smearing, "smearing")));
  });
}

invert_status invert_fix_gauge(invert_gauge* gauge, const invert_parameters* parameters) {
  return run_call([&] { dereference(gauge, "gauge").gauge.fix_gauge(parse(parameters).gauge_fixing); });
}

invert_status invert_get_links(const invert_gauge* gauge, double* links) {
  return run_call([&] {
    const api::GaugeField& field = dereference(gauge, "gauge").gauge;
    api::download_links(field, make_span(field.get_lattice(), links, kLinkSiteSize, "links"));
  });
}

invert_status invert_measure_plaquette(const invert_gauge* gauge, double* plaquette) {
  return run_call(
      [&] { dereference(plaquette, "plaquette") = dereference(gauge, "gauge").gauge.measure_observables().plaquette; });
}

invert_status invert_create_solver(const invert_gauge* gauge, const invert_parameters* parameters,
                                   invert_solver** solver) {
  return create_handle(solver, "solver", [&] {
    const api::GaugeField& field = dereference(gauge, "gauge").gauge;
    const api::ParameterSet set = parse(parameters);
    if (set.wilson.kappa == 0) throw UsageError("`parameters` must hold a `mass` or a positive `kappa`");
    return invert_solver{{field, set.wilson}, {field, set.wilson, set.solver}};
  });
}

invert_status invert_set_mass(invert_solver* solver, double mass, double mu) {
  return run_call([&] {
    invert_solver& own = dereference(solver, "solver");
    invert::WilsonParameters wilson = own.wilson.get_parameters();
    wilson.kappa = api::parse_parameters({{"mass", std::vector{mass}}}).wilson.kappa;
    wilson.mu = mu;
    own.wilson = api::WilsonOperator(own.wilson.get_gauge(), wilson);
    own.solver.set_kappa(wilson.kappa);
    own.solver.set_mu(mu);
  });
}

invert_status invert_solve(invert_solver* solver, int rhs_count, const double* source, double* solution,
                           invert_report* report) {
  return run_call([&] {
    invert_solver& own = dereference(solver, "solver");
    const api::Lattice& lattice = own.wilson.get_gauge().get_lattice();
    const std::size_t site_size = get_site_size(lattice, rhs_count);
    const auto b = make_span(lattice, source, site_size, "source");
    const invert::SolveReport result = own.solver.solve(b, make_span(lattice, solution, site_size, "solution"));
    invert_report summary{};
    for (const invert::RhsReport& rhs : result.rhs) {
      summary.iterations += rhs.iterations;
      if (std::isnan(rhs.true_residual) || rhs.true_residual > summary.residual) summary.residual = rhs.true_residual;
    }
    if (report != nullptr) *report = summary;
    if (!result.is_converged()) throw NotConverged(api::describe_failure(result, own.solver.get_parameters()));
  });
}

invert_status invert_apply(invert_solver* solver, int rhs_count, const double* input, double* output) {
  return run_call([&] {
    api::WilsonOperator& wilson = dereference(solver, "solver").wilson;
    const api::Lattice& lattice = wilson.get_gauge().get_lattice();
    const std::size_t site_size = get_site_size(lattice, rhs_count);
    const auto product = make_span(lattice, output, site_size, "output");
    api::SpinorField field(lattice, rhs_count);
    field.upload(make_span(lattice, input, site_size, "input"));
    wilson.apply(field).download(product);
  });
}

void invert_destroy_parameters(invert_parameters* parameters) { delete parameters; }
void invert_destroy_lattice(invert_lattice* lattice) { delete lattice; }
void invert_destroy_gauge(invert_gauge* gauge) { delete gauge; }
void invert_destroy_solver(invert_solver* solver) { delete solver; }
