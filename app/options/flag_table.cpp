#include "app/options/flag_table.hpp"

#include <fmt/ranges.h>

#include <charconv>
#include <ranges>
#include <span>

#include "app/options/link_smearing_flags.hpp"
#include "app/options/quda_flags.hpp"
#include "app/options/values.hpp"
#include "comms/text.hpp"
#include "comms/transport_kinds.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

constexpr int kMaxCount = 100'000'000;
constexpr int kMaxLevelCount = 8;

template <class T>
bool parse_number(std::string_view text, T& value) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

// Rewrites the number too, since CLI11 would take a leading zero for octal.
template <class T>
CLI::Validator make_integer_validator(T min, T max) {
  return {[=](std::string& text) -> std::string {
            T value{};
            if (!parse_number(text, value) || value < min || value > max) {
              return fmt::format("'{}' is not a whole number from {} to {}", text, min, max);
            }
            text = std::to_string(value);
            return "";
          },
          ""};
}

// Accepts the values for which `parse` throws no UsageError.
template <class Parse>
auto make_syntax_validator(Parse parse) {
  return [=](const std::string& text) -> std::string {
    try {
      parse(text);
      return "";
    } catch (const UsageError& error) {
      return error.what();
    }
  };
}

// Accepts one of `names` in either case, and rewrites it in lower case.
CLI::Validator make_choice_validator(const std::vector<std::string>& names) {
  return {[=](std::string& text) -> std::string {
            const std::string value_name = to_lower_case(text);
            if (!std::ranges::contains(names, value_name)) {
              return fmt::format("'{}' is not one of {}; the nearest is '{}'", text, fmt::join(names, ", "),
                                 find_nearest_name(value_name, names));
            }
            text = value_name;
            return "";
          },
          ""};
}

// CLI11 takes the next argument as a required value even if it is a flag.
std::string validate_value(const std::string& text) {
  if (text.empty()) return "the value is empty";
  if (!text.starts_with('-')) return "";
  return fmt::format("a value is missing before '{0}'; for a file of that name, write ./{0}", text);
}

class FlagGroup {
 public:
  FlagGroup(CLI::App& app, const char* title) : app_(app), title_(title) {}

  template <class T>
  CLI::Option* add(const char* name, const char* placeholder, T& value, const char* help) {
    return app_.add_option(name, value, help)->option_text(placeholder)->group(title_);
  }

  template <class T>
  CLI::Option* add_integer(const char* name, T& value, int min, int max, const char* help) {
    return add(name, "N", value, help)->transform(make_integer_validator(min, max));
  }

  // Both bounds are exclusive.
  template <class T>
  CLI::Option* add_real(const char* name, const char* placeholder, T& value, double min, double max, const char* help) {
    return add(name, placeholder, value, help)->check([=](const std::string& text) -> std::string {
      if (double number = 0; parse_number(text, number) && number > min && number < max) return "";
      return fmt::format("'{}' is not a number above {} and below {}", text, min, max);
    });
  }

  void add_extent(const char* name, std::vector<int>& value, const char* help) {
    add(name, "X Y Z T", value, help)->expected(kDims)->transform(make_integer_validator(1, kMaxExtent));
  }

  // Each occurrence is a multigrid level and its positive integers: one for an int, and four for a Coord.
  template <class Value>
  void add_per_level(const char* name, const char* placeholder, std::map<int, Value>& by_level, const char* help) {
    constexpr std::size_t kRowSize = std::is_same_v<Value, Coord> ? 1 + kDims : 2;
    const auto assign = [=, &by_level](const std::vector<int>& numbers) {
      if (numbers.size() % kRowSize != 0)
        throw CLI::ValidationError(name, fmt::format("each level needs {} numbers: {}", kRowSize, placeholder));
      for (std::size_t start = 0; start < numbers.size(); start += kRowSize) {
        const int level = numbers[start];
        const auto values = std::span(numbers).subspan(start + 1, kRowSize - 1);
        if (std::ranges::contains(values, 0))
          throw CLI::ValidationError(name, fmt::format("the values of level {} must be positive", level));
        if (by_level.contains(level)) throw CLI::ValidationError(name, fmt::format("level {} is given twice", level));
        if constexpr (std::is_same_v<Value, Coord>) {
          std::ranges::copy(values, by_level[level].begin());
        } else {
          by_level[level] = values.front();
        }
      }
    };
    app_.add_option_function<std::vector<int>>(name, assign, help)
        ->type_size(static_cast<int>(kRowSize))
        ->allow_extra_args(false)
        ->transform(make_integer_validator(0, kMaxExtent))
        ->option_text(placeholder)
        ->group(title_);
  }

  template <class Value, class T>
  CLI::Option* add_choice(const char* name, T& value, const std::vector<std::pair<std::string, Value>>& choices,
                          const char* help) {
    const auto keys = std::views::keys(choices);
    const std::vector<std::string> names(keys.begin(), keys.end());
    const auto assign = [&value, choices](const std::string& value_name) {
      value = std::ranges::find(choices, value_name, &std::pair<std::string, Value>::first)->second;
    };
    return app_.add_option_function<std::string>(name, assign, help)
        ->transform(make_choice_validator(names))
        ->option_text(fmt::format("{}", fmt::join(names, "|")))
        ->group(title_);
  }

  template <class T>
  void add_boolean(const char* name, T& value, const char* help) {
    add_choice<bool>(name, value,
                     {{"true", true},
                      {"false", false},
                      {"1", true},
                      {"0", false},
                      {"yes", true},
                      {"no", false},
                      {"on", true},
                      {"off", false}},
                     help)
        ->expected(0, 1)
        ->default_str("true")
        ->option_text("[true|false]");
  }

 private:
  CLI::App& app_;
  const char* title_;
};

void define_lattice_flags(FlagGroup group, Flags& flags) {
  group.add_extent("--lattice", flags.lattice, "the whole lattice (default: that of the gauge file)");
  group.add_extent("--dim", flags.dim, "the lattice per rank");
  group.add_extent("--gridsize", flags.gridsize, "the process grid (default: the one with the least surface)");
  group.add_integer("--partition", flags.options.decomposition.extra_partition, 0, 15,
                    "also exchange halos in these unsplit directions: x=1, y=2, z=4, t=8");
  group.add_choice<RankOrder>("--rank-order", flags.options.lattice.rank_order,
                              {{"col", RankOrder::kColumn}, {"row", RankOrder::kRow}},
                              "col: t runs fastest; row: x does (default: a compact block per host)");
}

void define_gauge_flags(FlagGroup group, Flags& flags) {
  group.add("--load-gauge", "FILE...", flags.load_gauge, "gauge files of a supported format, or a quoted glob")
      ->check(validate_value);
  group.add_boolean("--ignore-gauge-checksum", flags.options.load.ignore_checksum,
                    "load a file whose checksum is wrong, and record that in the results");
  group.add_integer("--first", flags.first, 0, kMaxCount,
                    "numbers from this one on replace the {} or {:04} in those names");
  group.add_integer("--last", flags.last, 0, kMaxCount, "up to this one");
  group.add_integer("--step", flags.step, 1, kMaxCount, "this far apart (default: 1)");
  group.add_boolean("--unit-gauge", flags.unit_gauge, "the free field");
  group.add_real("--beta", "B", flags.beta, 0, 1e6, "generate quenched fields from a cold start");
  group.add_integer("--sweeps", flags.sweeps, 0, kMaxCount, "heatbath sweeps before the first field (default: 100)");
  group.add_integer("--configs", flags.configuration_count, 1, 100'000, "fields in the chain (default: 1)");
  group.add_integer("--skip", flags.skip, 1, kMaxCount, "sweeps between them (default: as --sweeps)");
  group.add("--seed", "N", flags.options.seed, "of all random numbers (default: 1)")
      ->transform(make_integer_validator<std::uint64_t>(0, UINT64_MAX));
  group.add_choice<std::optional<GaugeFixing::Kind>>(
      "--gauge-fix", flags.gauge_fix,
      {{"none", std::nullopt}, {"coulomb", GaugeFixing::kCoulomb}, {"landau", GaugeFixing::kLandau}},
      "before sources, smearing and --save-gauge (default: none)");
  group.add_real("--gauge-fix-tol", "T", flags.gauge_fix_tolerance, 1e-26, 1,
                 "bound on the mean of tr[(div A)^2] / 3 (default: 1e-14)");
  group.add_integer("--gauge-fix-sweeps", flags.gauge_fix_max_sweeps, 1, kMaxCount,
                    "maximum sweeps before the configuration fails (default: 100000)");
  group
      .add("--save-gauge", "FILE", flags.options.save_gauge,
           "write each field as HDF5, never over another file; {} stands for its sweep or file name")
      ->check(validate_value);
}

void define_operator_flags(FlagGroup group, Flags& flags) {
  group.add_real("--mass", "M...", flags.mass, -4, 1e6, "bare masses (default on a random or unit field: 0.1)");
  group.add_real("--kappa", "K...", flags.kappa, 0, 1e3, "instead, hopping parameters 1 / (8 + 2 M)");
  std::vector<std::pair<std::string, DslashType>> types;
  for (const DslashType& type : {DslashType{"wilson", false, false},
                                 {"clover", true, false},
                                 {"twisted-mass", false, true},
                                 {"twisted-clover", true, true}})
    types.emplace_back(type.name, type);
  group.add_choice<DslashType>("--dslash-type", flags.dslash_type, types, "(default: as --clover-csw and --mu imply)");
  group.add_real("--clover-csw", "C", flags.csw, -1e3, 1e3, "the clover coefficient");
  group.add_real("--clover-csw-t", "C", flags.csw_t, -1e3, 1e3, "that of the planes with time (default: csw)");
  WilsonParameters& wilson = flags.options.wilson;
  group.add_real("--anisotropy", "XI", wilson.anisotropy, 1e-3, 1e3,
                 "divides the spatial hops and the spatial clover term (default: 1)");
  group.add_real("--nu", "NU", wilson.nu, 1e-3, 1e3, "multiplies the spatial hops (default: 1)");
  group.add_real("--mu", "MU...", flags.mu, -1e3, 1e3, "twisted mass: one value, or one for each mass (default: 0)");
  group
      .add_real("--theta", "X Y Z", flags.theta, -1e6, 1e6,
                "multiplies each link in direction k by exp(i theta_k / L_k) (default: 0 0 0)")
      ->expected(kTime);
  group
      .add("--link-smearing", "SPEC", flags.link_smearing,
           "for the operator: stout:RHO:STEPS[:spatial], ape:FACTOR:STEPS[:spatial], hyp:A1:A2:A3:STEPS or "
           "hex:A1:A2:A3:STEPS (default: none)")
      ->check(make_syntax_validator(parse_operator_link_smearing));
  std::vector<std::pair<std::string, TimeBoundary>> boundaries;
  for (const TimeBoundary boundary :
       {TimeBoundary::kAntiperiodic, TimeBoundary::kPeriodic, TimeBoundary::kDirichlet, TimeBoundary::kOpen})
    boundaries.emplace_back(to_string(boundary), boundary);
  group.add_choice<TimeBoundary>("--fermion-t-boundary", wilson.time_boundary, boundaries,
                                 "(default: open if the gauge file is, else anti-periodic)");
  group.add_real("--boundary-cf", "C", wilson.boundary_cf, -1e3, 1e3,
                 "open boundaries: adds C - 1 to the diagonal at t = 1 and T - 2 (default: 1)");
  group.add_choice<bool>("--mass-normalization", wilson.mass_normalised, {{"mass", true}, {"kappa", false}},
                         "kappa multiplies the operator by 2 kappa (default: mass)");
  group
      .add("--source", "SPEC...", flags.source,
           "point:X,Y,Z,T, wall:T, z2:T[:HIT] or gauss:X,Y,Z,T:WIDTH:STEPS (default: point:0,0,0,0; t = 1 with open "
           "boundaries)")
      ->check(make_syntax_validator(parse_source));
  group
      .add("--source-link-smearing", "SPEC", flags.source_link_smearing,
           "for gauss sources and sinks: stout:RHO:STEPS or ape:FACTOR:STEPS, spatial, of the stored links "
           "(default: none)")
      ->check(make_syntax_validator(parse_source_link_smearing));
  group.add_integer("--nsrc", flags.nsrc, 1, 100'000, "instead, this many columns of Gaussian noise");
}

void define_solver_flags(FlagGroup group, Flags& flags) {
  Options& options = flags.options;
  group
      .add_choice<Method>(
          "--inv-type", flags.method,
          {{"auto", Method::kAuto},
           {"cg", Method::kCg},
           {"bicgstab", Method::kBicgstab},
           {"mg", Method::kMultigrid},
           {"gcr", Method::kGcr}},
          "auto selects the fastest for each mass; mg is multigrid (default: auto; cg with --benchmark)")
      ->option_text("auto|cg|bicgstab|mg");
  group.add_boolean("--inv-multigrid", flags.uses_multigrid, "true is --inv-type mg, also beside --inv-type gcr");
  MultigridOptions& multigrid = options.solver.multigrid;
  group.add_integer("--mg-levels", multigrid.level_count, 2, kMaxLevelCount,
                    "multigrid levels, the finest included (default: as the lattice needs)");
  group.add_per_level("--mg-block-size", "LEVEL X Y Z T", multigrid.blocks,
                      "the aggregates of a level; 0 is the finest; once per level (default: chosen to fit)");
  group.add_per_level("--mg-nvec", "LEVEL N", multigrid.vector_counts,
                      "its test vectors, an even number from 4 to 64 (default: 24 on level 0, else up to 32)");
  group.add_integer("--polynomial", options.solver.polynomial_terms, 1, 12,
                    "terms of bicgstab's preconditioner; 1 is none (default: the fastest)");
  group.add_real("--tol", "T", options.solver.tolerance, 0, 1,
                 "bound on the true |b - M x| / |b| (default: 1e-10; 1e-5 with --prec single)");
  group.add_integer("--niter", options.solver.max_iterations, 1, kMaxCount,
                    "maximum iterations per column (default: 100000)");
  group.add_choice<Precision>("--prec", options.solver.precision,
                              {{"double", Precision::kDouble}, {"single", Precision::kSingle}},
                              "of the solution (default: double)");
  group.add_choice<Precision>(
      "--prec-sloppy", options.solver.sloppy_precision,
      {{"double", Precision::kDouble}, {"single", Precision::kSingle}, {"half", Precision::kHalf}},
      "of the iterations; raised if they stagnate (default: the fastest)");
  const std::vector<std::pair<std::string, int>> reals{{"18", kFullLink}, {"12", kTwoRowLink}};
  group.add_choice<int>("--recon", options.solver.link_reals, reals,
                        "reals stored per link (default: 12 if that loses nothing)");
  group.add_choice<int>("--recon-sloppy", options.solver.sloppy_link_reals, reals,
                        "the same for the iterations (default: the fastest)");
  group.add_real("--reliable-delta", "D", options.solver.reliable_delta, 0, 1,
                 "recompute the residual when it has fallen by this factor");
  group.add_integer("--nsrc-tile", options.solver.batch_size, 1, kMaxRhsCount,
                    "columns solved together (default: the fastest that fits)");
  group.add_boolean("--verify", flags.verify, "the true residual is checked either way");
}

void define_machine_flags(FlagGroup group, Options& options) {
  group.add_choice<api::TargetKind>(
      "--target", options.context.target,
      {{"auto", api::TargetKind::kAuto}, {"cpu", api::TargetKind::kCpu}, {"cuda", api::TargetKind::kCuda}},
      "(default: cpu, unless --device is given)");
  group.add_integer("--device", options.context.device, 0, 1023, "the GPU to use (default: by rank on the host)");
  group.add_choice<int>("--simd-bits", options.context.vector_bits, {{"128", 128}, {"256", 256}, {"512", 512}},
                        "of a CPU's vectors (default: the widest that all ranks have)");
  std::vector<std::pair<std::string, TransportKind>> transports;
  transports.reserve(kTransportKinds.size());
  for (const TransportKind kind : kTransportKinds) transports.emplace_back(to_string(kind), kind);
  group.add_choice<TransportKind>("--comm", options.lattice.transport, transports,
                                  "the transport of halos and sums (default: direct)");
  group.add_boolean("--gdr", options.lattice.gpu_buffers, "pass GPU buffers to a CUDA-aware MPI");
}

void define_timing_flags(FlagGroup group, Flags& flags) {
  Options& options = flags.options;
  group.add_integer("--benchmark", flags.benchmark, 1, kMaxCount,
                    "time exactly N iterations per column; no physics output");
  group
      .add("--without", "PART...", flags.without,
           "benchmark without: pack exchange copies interior boundary overlap timers")
      ->transform(make_choice_validator({"pack", "exchange", "copies", "interior", "boundary", "overlap", "timers"}));
  group.add_boolean("--hop-only", flags.hop_only, "benchmark N hops, without the solver");
  group.add_boolean("--comm-sweep", options.comm_sweep,
                    "instead of solving, time exchanges of 8 B to 2 MB and the global sum");
  group.add_boolean("--self-test", flags.self_test,
                    "instead of solving, check every back end against the one-rank answer, and time it");
  group.add_boolean("--profile", options.profile,
                    "report messages, bytes and waits per pair of ranks and per collective");
}

void define_output_flags(FlagGroup group, Flags& flags) {
  Options& options = flags.options;
  group.add("--output", "DIR", options.output, "write correlators here as HDF5, and skip those that are there")
      ->check(validate_value);
  group.add_boolean("--save-propagator", options.save_propagator, "write the propagators too");
  group
      .add("--sink", "SPEC...", flags.sink,
           "point or gauss:WIDTH:STEPS (default: point, and the smearing of the source)")
      ->check(make_syntax_validator(parse_sink));
  group.add("--momentum", "PX,PY,PZ...", flags.momentum, "in units of 2 pi / extent (default: 0,0,0)")
      ->check(make_syntax_validator(parse_momentum));
  group.add("--time-limit", "H:MM:SS", flags.time_limit, "stop in time, as SIGUSR1 does, and exit with 3")
      ->check(make_syntax_validator(parse_duration));
  group.add_boolean("--dry-run", options.dry_run, "check all files, and print the memory and disk needed");
  group.add("--report", "FILE", options.report, "write the results as JSON")->check(validate_value);
  group.add_choice<Verbosity>("--verbosity", options.verbosity,
                              {{"silent", Verbosity::kSilent},
                               {"summarize", Verbosity::kSummarize},
                               {"verbose", Verbosity::kVerbose},
                               {"debug", Verbosity::kVerbose}},
                              "(default: summarize)");
}

void define_quda_flags(FlagGroup group, Flags& flags) {
  for (const auto* names : {&kQudaDimFlags, &kQudaGridFlags}) {
    for (const std::string& name : *names)
      group.add_integer(("--" + name).c_str(), flags.quda_extents[name], 1, kMaxExtent, "");
  }
  for (const std::string& name : list_quda_value_flags())
    group.add(("--" + name).c_str(), "", flags.quda_values[name], "")->check(validate_value);
  group.add_real("--clover-coeff", "", flags.clover_coefficient, -1e3, 1e3, "");
}

}  // namespace

void define_flags(CLI::App& app, Flags& flags) {
  define_lattice_flags({app, "Lattice"}, flags);
  define_gauge_flags({app, "Gauge field (default: random SU(3) links)"}, flags);
  define_operator_flags({app, "Operator and sources"}, flags);
  define_solver_flags({app, "Solver"}, flags);
  define_machine_flags({app, "Machine"}, flags.options);
  define_timing_flags({app, "Timing"}, flags);
  define_output_flags({app, "Output"}, flags);
  define_quda_flags({app, ""}, flags);  // a group without a title is left out of the help
}

}  // namespace invert
