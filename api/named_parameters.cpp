#include "api/named_parameters.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <limits>
#include <ranges>

#include "comms/transport_kinds.hpp"

namespace invert::api {
namespace {

// One value, with the conversions that name it in their errors.
struct Argument {
  const std::string& name;
  const ParameterValue& value;

  [[noreturn]] void reject(const std::string& expected) const {
    const auto* text = std::get_if<std::string>(&value);
    throw UsageError(fmt::format(
        "`{}` is {}, but must be {}", name,
        text != nullptr ? fmt::format("'{}'", *text) : fmt::format("{}", fmt::join(std::get<0>(value), " ")),
        expected));
  }

  const std::vector<double>& get_numbers() const {
    const auto* numbers = std::get_if<std::vector<double>>(&value);
    if (numbers == nullptr) reject("numeric");
    if (!std::ranges::all_of(*numbers, [](double number) { return std::isfinite(number); })) reject("finite");
    return *numbers;
  }

  double get_number() const {
    if (get_numbers().size() != 1) reject("one number");
    return get_numbers()[0];
  }

  int to_integer(double number) const {
    if (number != std::trunc(number) || std::abs(number) > std::numeric_limits<int>::max()) reject("a 32-bit integer");
    return static_cast<int>(number);
  }

  int get_integer() const { return to_integer(get_number()); }

  bool get_flag() const {
    if (get_number() != 0 && get_number() != 1) reject("0 or 1");
    return get_number() != 0;
  }

  double to_kappa(double mass) const {
    if (mass <= -4) reject("above -4");
    return convert_mass_to_kappa(mass);
  }

  template <class T>
  T get_keyword(const std::vector<std::pair<std::string, T>>& keywords) const {
    for (const auto& [keyword, meaning] : keywords) {
      if (value == ParameterValue(keyword)) return meaning;
    }
    reject(fmt::format("one of {}", fmt::join(std::views::keys(keywords), ", ")));
  }

  // The keywords are the to_string() of `choices`.
  template <class T, std::size_t Count>
  T get_enumerator(const std::array<T, Count>& choices) const {
    std::vector<std::pair<std::string, T>> keywords;
    keywords.reserve(Count);
    for (const T choice : choices) keywords.emplace_back(to_string(choice), choice);
    return get_keyword(keywords);
  }
};

using ParameterTable = std::map<std::string, void (*)(ParameterSet&, const Argument&)>;

ParameterTable make_parameter_table() {
  using Set = ParameterSet;
  static constexpr std::array kMethods{Method::kAuto, Method::kCg, Method::kBicgstab, Method::kMultigrid};
  static constexpr std::array kPrecisions{Precision::kHalf, Precision::kSingle, Precision::kDouble};
  return {
      {"target",
       [](Set& set, const Argument& a) {
         set.context.target = a.get_keyword<TargetKind>(
             {{"auto", TargetKind::kAuto}, {"cpu", TargetKind::kCpu}, {"cuda", TargetKind::kCuda}});
       }},
      {"device", [](Set& set, const Argument& a) { set.context.device = a.get_integer(); }},
      {"sets_thread_count", [](Set& set, const Argument& a) { set.context.sets_thread_count = a.get_flag(); }},
      {"backend", [](Set& set, const Argument& a) { set.lattice.transport = a.get_enumerator(kTransportKinds); }},
      {"gpu_buffers", [](Set& set, const Argument& a) { set.lattice.gpu_buffers = a.get_flag(); }},
      {"ignore_checksum", [](Set& set, const Argument& a) { set.load.ignore_checksum = a.get_flag(); }},
      {"gauge_fix",
       [](Set& set, const Argument& a) {
         set.gauge_fixing.kind = a.get_enumerator(std::array{GaugeFixing::kCoulomb, GaugeFixing::kLandau});
       }},
      {"gauge_fix_tol", [](Set& set, const Argument& a) { set.gauge_fixing.tolerance = a.get_number(); }},
      {"gauge_fix_max_sweeps", [](Set& set, const Argument& a) { set.gauge_fixing.max_sweeps = a.get_integer(); }},

      {"mass", [](Set& set, const Argument& a) { set.wilson.kappa = a.to_kappa(a.get_number()); }},
      {"kappa", [](Set& set, const Argument& a) { set.wilson.kappa = a.get_number(); }},
      {"csw", [](Set& set, const Argument& a) { set.wilson.csw = a.get_number(); }},
      {"mu", [](Set& set, const Argument& a) { set.wilson.mu = a.get_number(); }},
      {"anisotropy", [](Set& set, const Argument& a) { set.wilson.anisotropy = a.get_number(); }},
      {"nu", [](Set& set, const Argument& a) { set.wilson.nu = a.get_number(); }},
      {"csw_t", [](Set& set, const Argument& a) { set.wilson.csw_t = a.get_number(); }},
      {"boundary_cf", [](Set& set, const Argument& a) { set.wilson.boundary_cf = a.get_number(); }},
      {"theta",
       [](Set& set, const Argument& a) {
         if (a.get_numbers().size() != set.wilson.theta.size()) a.reject("three angles");
         std::ranges::copy(a.get_numbers(), set.wilson.theta.begin());
       }},
      {"time_boundary",
       [](Set& set, const Argument& a) {
         using enum TimeBoundary;
         set.wilson.time_boundary = a.get_keyword<TimeBoundary>({{"antiperiodic", kAntiperiodic},
                                                                 {"anti-periodic", kAntiperiodic},
                                                                 {"periodic", kPeriodic},
                                                                 {"dirichlet", kDirichlet},
                                                                 {"open", kOpen}});
       }},
      {"normalization",
       [](Set& set, const Argument& a) {
         set.wilson.mass_normalised = a.get_keyword<bool>({{"mass", true}, {"kappa", false}});
       }},

      {"method", [](Set& set, const Argument& a) { set.solver.method = a.get_enumerator(kMethods); }},
      {"tol",
       [](Set& set, const Argument& a) {
         if (a.get_number() <= 0 || a.get_number() >= 1) a.reject("between 0 and 1");
         set.solver.tolerance = a.get_number();
       }},
      {"max_iterations", [](Set& set, const Argument& a) { set.solver.max_iterations = a.get_integer(); }},
      {"precision", [](Set& set, const Argument& a) { set.solver.precision = a.get_enumerator(kPrecisions); }},
      {"sloppy_precision",
       [](Set& set, const Argument& a) { set.solver.sloppy_precision = a.get_enumerator(kPrecisions); }},
      {"reliable_delta", [](Set& set, const Argument& a) { set.solver.reliable_delta = a.get_number(); }},
      {"batch_size", [](Set& set, const Argument& a) { set.solver.batch_size = a.get_integer(); }},
      {"mg_levels", [](Set& set, const Argument& a) { set.solver.multigrid.level_count = a.get_integer(); }},
      {"mg_blocks",
       [](Set& set, const Argument& a) {
         if (a.get_numbers().size() % kDims != 0) a.reject("four extents for each level");
         for (int i = 0; const double extent : a.get_numbers()) {
           set.solver.multigrid.blocks[i / kDims][i % kDims] = a.to_integer(extent);
           ++i;
         }
       }},
      {"mg_vector_counts",
       [](Set& set, const Argument& a) {
         for (int level = 0; const double count : a.get_numbers())
           set.solver.multigrid.vector_counts[level++] = a.to_integer(count);
       }},
      {"workload_masses",
       [](Set& set, const Argument& a) {
         for (const double mass : a.get_numbers()) set.solver.workload.kappas.push_back(a.to_kappa(mass));
       }},
      {"workload_rhs_count", [](Set& set, const Argument& a) { set.solver.workload.rhs_count = a.get_integer(); }},
  };
}

}  // namespace

ParameterSet parse_parameters(const NamedParameters& parameters) {
  static const ParameterTable table = make_parameter_table();
  if (parameters.contains("mass") && parameters.contains("kappa"))
    throw UsageError("`mass` and `kappa` exclude each other");
  ParameterSet set;
  for (const auto& [name, value] : parameters) {
    const auto entry = table.find(name);
    if (entry == table.end())
      throw UsageError(
          fmt::format("there is no parameter `{}`; the names are {}", name, fmt::join(std::views::keys(table), ", ")));
    entry->second(set, {name, value});
  }
  if (set.context.target == TargetKind::kCpu && set.context.device)
    throw UsageError("`device` selects a GPU, but `target` is cpu");
  return set;
}

}  // namespace invert::api
