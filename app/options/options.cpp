// The constraints between flags, and the defaults that depend on other flags.
#include "app/options/options.hpp"

#include <algorithm>

#include "app/options/action_flags.hpp"
#include "app/options/flags.hpp"
#include "app/options/link_smearing_flags.hpp"
#include "app/options/paths.hpp"
#include "app/options/quda_flags.hpp"
#include "app/options/self_test_flags.hpp"
#include "app/options/solver_flags.hpp"
#include "app/options/values.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

constexpr int kDefaultSweeps = 100;
constexpr double kDefaultMass = 0.1;
constexpr std::size_t kMaxMomentumCount = 1000;

void throw_usage_error_if(bool condition, const char* reason) {
  if (condition) throw UsageError(reason);
}

std::optional<Coord> to_extent(const std::vector<int>& values) {
  if (values.empty()) return std::nullopt;
  return Coord{values[0], values[1], values[2], values[3]};
}

std::vector<std::string> resolve_gauge_paths(const Flags& flags) {
  if (!flags.first && !flags.last && !flags.step) return flags.load_gauge;
  if (!flags.first || !flags.last) throw UsageError("a range of configurations needs both --first and --last");
  throw_usage_error_if(*flags.first > *flags.last, "--first is above --last, so the range is empty");
  return expand_range(flags.load_gauge, *flags.first, *flags.last, flags.step.value_or(1));
}

GaugeOrigin resolve_gauge_origin(const Flags& flags) {
  const std::array given{!flags.load_gauge.empty(), flags.unit_gauge, flags.beta.has_value()};
  throw_usage_error_if(std::ranges::count(given, true) > 1, "give only one of --load-gauge, --unit-gauge and --beta");
  throw_usage_error_if(!flags.beta && (flags.sweeps || flags.configuration_count || flags.skip),
                       "--sweeps, --configs and --skip need --beta");
  throw_usage_error_if(flags.load_gauge.empty() && (flags.first || flags.last || flags.step),
                       "--first, --last and --step need --load-gauge");
  if (!flags.load_gauge.empty()) return GaugeFiles{resolve_gauge_paths(flags)};
  throw_usage_error_if(flags.dim.empty() && flags.lattice.empty(),
                       "give --load-gauge, or --lattice or --dim for a generated field (see --help)");
  if (flags.unit_gauge) return UnitGauge{};
  if (!flags.beta) return RandomGauge{};
  const int sweeps = flags.sweeps.value_or(kDefaultSweeps);
  const QuenchedChain chain{*flags.beta, sweeps, flags.configuration_count.value_or(1),
                            flags.skip.value_or(std::max(1, sweeps))};
  throw_usage_error_if(sweeps + (chain.configuration_count - 1.0) * chain.skip > INT32_MAX,
                       "a chain can have at most 2147483647 sweeps");
  return chain;
}

std::optional<GaugeFixing> resolve_gauge_fixing(const Flags& flags) {
  if (!flags.gauge_fix) {
    throw_usage_error_if(
        (flags.gauge_fix_tolerance || flags.gauge_fix_max_sweeps) && !flags.given_names.contains("gauge-fix"),
        "--gauge-fix-tol and --gauge-fix-sweeps need --gauge-fix");
    return std::nullopt;
  }
  const GaugeFixing defaults;
  return GaugeFixing{*flags.gauge_fix, flags.gauge_fix_tolerance.value_or(defaults.tolerance),
                     flags.gauge_fix_max_sweeps.value_or(defaults.max_sweeps)};
}

std::vector<double> resolve_kappas(const Flags& flags) {
  throw_usage_error_if(!flags.mass.empty() && !flags.kappa.empty(), "give --mass or --kappa, not both");
  if (flags.options.comm_sweep) return {};
  std::vector<double> masses = flags.mass;
  if (masses.empty() && flags.kappa.empty() && (!flags.options.save_gauge || flags.benchmark)) {
    throw_usage_error_if(!flags.load_gauge.empty() || flags.beta, "a solve on this field needs --mass or --kappa");
    masses = {kDefaultMass};
  }
  std::vector<double> kappas = flags.kappa;
  for (const double mass : masses) kappas.push_back(convert_mass_to_kappa(mass));
  return kappas;
}

std::optional<api::BenchmarkOptions> resolve_benchmark(const Flags& flags, Method method) {
  const auto is_enabled = [&](const char* stage) { return !std::ranges::contains(flags.without, stage); };
  const api::BenchmarkOptions benchmark{
      flags.benchmark.value_or(0),
      {is_enabled("pack"), is_enabled("exchange"), is_enabled("copies"), is_enabled("interior"), is_enabled("boundary"),
       is_enabled("overlap"), is_enabled("timers")},
      flags.hop_only};
  throw_usage_error_if(benchmark.is_bare() && !flags.benchmark,
                       "--without and --hop-only give wrong answers, so they need --benchmark");
  throw_usage_error_if(benchmark.is_bare() && method != Method::kCg, "--without and --hop-only time the kernels of cg");
  return flags.benchmark ? std::optional(benchmark) : std::nullopt;
}

template <class Value>
std::vector<Value> parse_each(const std::vector<std::string>& arguments, Value (*parse)(const std::string&)) {
  std::vector<Value> values(arguments.size());
  std::ranges::transform(arguments, values.begin(), parse);
  return values;
}

std::vector<Source> resolve_sources(const Flags& flags) {
  throw_usage_error_if(flags.nsrc && !flags.source.empty(), "give --source or --nsrc, not both");
  if (flags.nsrc) return {Source::make_noise(*flags.nsrc)};
  return flags.source.empty() ? std::vector{Source{}} : parse_each(flags.source, parse_source);
}

void check_output_flags(const Flags& flags, const Options& options) {
  if (!options.output) {
    throw_usage_error_if(options.save_propagator, "--save-propagator needs --output");
    throw_usage_error_if(!flags.sink.empty() || !flags.momentum.empty(),
                         "--sink and --momentum need --output, where the correlators go");
    return;
  }
  throw_usage_error_if(options.output->empty(), "--output is empty");
  throw_usage_error_if(std::holds_alternative<RandomGauge>(options.origin),
                       "--output is not allowed on a random field; give --load-gauge, --beta or --unit-gauge");
  throw_usage_error_if(options.benchmark || options.comm_sweep,
                       "--benchmark and --comm-sweep give no physics for --output");
  throw_usage_error_if(options.kappas.empty(), "--output needs --mass or --kappa");
  throw_usage_error_if(flags.nsrc.has_value(), "--nsrc gives no correlators for --output; use --source z2:T for noise");
  throw_usage_error_if(options.momenta.size() > kMaxMomentumCount, "there can be at most 1000 momenta");
}

}  // namespace

WilsonParameters Options::get_wilson_parameters(std::size_t mass) const {
  WilsonParameters parameters = wilson;
  parameters.kappa = kappas.at(mass);
  parameters.mu = mus.at(mass);
  return parameters;
}

Measurements Options::get_measurements(const Source& source) const {
  if (!sinks.empty()) return {sinks, momenta};
  return {source.kind == Source::kGauss ? std::vector{GaussianSmearingParameters{}, source.smearing}
                                        : std::vector{GaussianSmearingParameters{}},
          momenta};
}

bool Options::uses_gaussian_smearing() const {
  return !kappas.empty() && (std::ranges::contains(sources, Source::kGauss, &Source::kind) ||
                             std::ranges::any_of(sinks, [](const auto& sink) { return sink.steps > 0; }));
}

std::variant<Options, HelpText> parse_options(const std::vector<std::string>& arguments) {
  auto given = read_flags(arguments);
  if (const auto* help = std::get_if<HelpText>(&given)) return *help;
  auto& flags = std::get<Flags>(given);
  if (flags.self_test) check_self_test_flags(flags);
  translate_quda_flags(flags);

  Options options = flags.options;
  options.decomposition.global = to_extent(flags.lattice);
  options.decomposition.local = to_extent(flags.dim);
  options.decomposition.grid = to_extent(flags.gridsize);
  if (flags.time_limit) options.time_limit = parse_duration(*flags.time_limit);
  throw_usage_error_if(options.context.device && options.context.target == api::TargetKind::kCpu,
                       "--device chooses a GPU, but --target is cpu");
  throw_usage_error_if(options.context.vector_bits && options.context.target != api::TargetKind::kCpu,
                       "--simd-bits needs --target cpu");
  if (flags.self_test) {
    options.self_test = resolve_self_test(flags, options);
    return options;
  }
  options.origin = resolve_gauge_origin(flags);
  options.gauge_fixing = resolve_gauge_fixing(flags);
  options.kappas = resolve_kappas(flags);
  resolve_action(flags, options);
  options.has_default_source = flags.source.empty() && !flags.nsrc;
  options.sources = resolve_sources(flags);
  options.sinks = parse_each(flags.sink, parse_sink);
  options.momenta = flags.momentum.empty() ? std::vector{Momentum{}} : parse_each(flags.momentum, parse_momentum);
  resolve_link_smearing(flags, options);
  resolve_solver(flags, options);
  options.benchmark = resolve_benchmark(flags, options.solver.method);
  throw_usage_error_if(options.comm_sweep && (options.benchmark || options.save_gauge),
                       "--comm-sweep cannot be combined with --benchmark or --save-gauge");
  throw_usage_error_if(options.solver.sloppy_precision > options.solver.precision,
                       "--prec-sloppy cannot be higher than --prec");
  throw_usage_error_if(options.solver.polynomial_terms && options.solver.method != Method::kBicgstab,
                       "--polynomial needs --inv-type bicgstab");
  const auto has_unit_diagonal = [&](double mu) {
    return mu == 0 && !options.wilson.has_clover_term() && options.wilson.boundary_cf == 1;
  };
  throw_usage_error_if(options.solver.polynomial_terms > 1 && !std::ranges::all_of(options.mus, has_unit_diagonal),
                       "--polynomial is for Wilson fermions only, without --clover-csw, --mu or --boundary-cf");
  if (!flags.verify) options.notes.emplace_back("--verify false has no effect: the true residual is always checked");
  check_output_flags(flags, options);
  return options;
}

}  // namespace invert
