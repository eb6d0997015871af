#include "app/workflow/task_record.hpp"

#include <fmt/ranges.h>

#include "app/options/action_flags.hpp"
#include "app/options/link_smearing_flags.hpp"
#include "app/options/version.hpp"

namespace invert {
namespace {

constexpr const char* kConventions =
    R"(M = (1 + 3 w + m) + i mu g5 - 1/2 sum_k w_k [(1 - g_k) z_k U_k(x) d(x+k) + (1 + g_k) z_k^* U_k(x-k)^+ d(x-k)]
    - csw / (16 anisotropy) sum_{i<j} g_i g_j (Q_ij - Q_ij^+) - clover_csw_t / 16 sum_i g_i g_t (Q_it - Q_it^+),
times 2 kappa in kappa normalisation; kappa = 1 / (8 + 2m). In space, w_k = w = nu / anisotropy and
z_k = exp(i theta_k / L_k); in time both are 1. With open boundaries, quarks vanish at t = 0 and T - 1, and the diagonal
gains boundary_cf - 1 at t = 1 and T - 2.
Any gauge_fix comes first.
U are the links after link_smearing; Gaussian sources and sinks use the stored links after source_link_smearing.
S = M^-1 source. DeGrand-Rossi basis; coordinates x y z t; Gamma_n = g_x^n0 g_y^n1 g_z^n2 g_t^n3 for the bits of n.
Correlators are sum_x exp(-i p (x - source)) density(x), p = 2 pi momenta / extent, t counted from the source.
Their axes are (sink, mass 1, mass 2, channel, momentum, t). With C(A, B) = tr[A S_1 B^+ g5 S_2^+ g5], the densities are
mesons[n]: C(Gamma_n, Gamma_n), so that n = 15 is the pion; axial_pseudoscalar[mu]: C(g_mu g5, g5);
pseudoscalar_axial[mu]: C(g5, g_mu g5); nucleon[0], nucleon[1]: eps_abc (u_a^T C g5 d_b) u_c with u = S_1, d = S_2,
C = g_y g_t, projected by (1 + g_t)/2 and (1 - g_t)/2, and with the sign of the time boundary taken out.
g5 S_2^+ g5 is the propagator of -mu_2, so a meson has the flavours mu_1 and -mu_2, and a nucleon mu_1 and mu_2.
propagators/N: axes (t, z, y, x, sink spin, source spin, sink colour, source colour); t is not shifted.)";

constexpr hsize_t kTimeComponentCount = 3;

std::string describe_ensemble(const GaugeOrigin& origin) {
  if (const auto* chain = std::get_if<QuenchedChain>(&origin)) return fmt::format("quenched, beta {}", chain->beta);
  return std::holds_alternative<GaugeFiles>(origin) ? "files" : "unit";
}

std::vector<std::string> list_sink_names(const std::vector<GaussianSmearingParameters>& sinks) {
  std::vector<std::string> names(sinks.size());
  std::ranges::transform(sinks, names.begin(), [](const GaussianSmearingParameters& sink) { return to_string(sink); });
  return names;
}

const char* get_normalisation_name(const Options& options) { return options.wilson.mass_normalised ? "mass" : "kappa"; }

// A default has no line, so that the directories of versions without these parameters still match.
std::string format_optional_parameters(const Options& options) {
  std::string text;
  for (const std::string& setting : list_action_settings(options)) text += setting + '\n';
  if (const auto& fixing = options.gauge_fixing)
    text += fmt::format("gauge-fix = {}\ngauge-fix-tol = {}\n", to_string(fixing->kind), fixing->tolerance);
  if (options.link_smearing) text += fmt::format("link-smearing = {}\n", to_string(*options.link_smearing));
  if (options.source_link_smearing)
    text += fmt::format("source-link-smearing = {}\n", to_string(*options.source_link_smearing));
  return text;
}

void add_solves(ResultData& data, const std::vector<SolveResult>& solves) {
  std::vector<double> kappas, masses, residuals, pions, seconds;
  std::vector<std::int64_t> iterations;
  for (const SolveResult& solve : solves) {
    kappas.push_back(solve.kappa);
    masses.push_back(convert_kappa_to_mass(solve.kappa));
    for (const RhsReport& rhs : solve.report.solve.rhs) {
      iterations.push_back(rhs.iterations);
      residuals.push_back(rhs.true_residual);
    }
    pions.insert(pions.end(), solve.report.pion.begin(), solve.report.pion.end());
    const RankTimings& timings = solve.report.get_slowest_rank();
    seconds.insert(seconds.end(), {timings.total_seconds, timings.get_halo_seconds(), timings.get_allreduce_seconds()});
  }
  const hsize_t count = solves.size();
  data.arrays.insert({{"kappa", {{count}, kappas}},
                      {"mass", {{count}, masses}},
                      {"iterations", {{count, kPropagatorRhsCount}, iterations}},
                      {"true_residual", {{count, kPropagatorRhsCount}, residuals}},
                      {"pion", {{count, pions.size() / count}, pions}},
                      {"seconds", {{count, kTimeComponentCount}, seconds}}});
}

void add_error_bounds(ResultData& data, const std::vector<SolveResult>& solves, std::vector<double> pion_at_rest) {
  std::vector<double> relative_errors;
  for (const SolveResult& solve : solves)
    relative_errors.insert(relative_errors.end(), solve.report.relative_error.begin(),
                           solve.report.relative_error.end());
  for (std::size_t i = 0; i < pion_at_rest.size(); ++i) pion_at_rest[i] *= relative_errors[i % relative_errors.size()];
  const hsize_t nt = relative_errors.size() / solves.size();
  const hsize_t sink_count = pion_at_rest.size() / relative_errors.size();
  data.arrays.insert({{"relative_error", {{solves.size(), nt}, relative_errors}},
                      {"error_bound", {{sink_count, solves.size(), nt}, std::move(pion_at_rest)}}});
}

// Reads the datasets that a TaskRecord does not hold, to verify their checksums. Propagators are only looked up.
void verify_datasets(const ResultFile& file, const Options& options, const Source& source, const Coord& lattice) {
  const std::size_t masses = options.kappas.size();
  const std::size_t row_count = options.get_measurements(source).sinks.size() * masses * lattice[kTime];
  for (const ChannelGroup& group : kChannelGroups)
    file.read_array<std::complex<double>>(group.name, row_count * masses * group.count * options.momenta.size());
  for (const char* name : {"kappa", "mass"}) file.read_array<double>(name, masses);
  file.read_array<std::int64_t>("momenta", options.momenta.size() * kTime);
  if (file.has_dataset("error_bound") || file.has_dataset("relative_error")) {
    file.read_array<double>("error_bound", row_count);
    file.read_array<double>("relative_error", masses * lattice[kTime]);
  }
  for (std::size_t mass = 0; options.save_propagator && mass < masses; ++mass) {
    const std::string name = fmt::format("propagators/{}", mass);
    if (std::cmp_not_equal(file.get_dataset_size(name),
                           compute_volume(lattice) * kPropagatorRhsCount * kPropagatorRhsCount))
      throw std::runtime_error(fmt::format("dataset {} has the wrong shape", name));
  }
}

}  // namespace

// Kappa is rounded, so that --mass and --kappa can name the same one.
std::string format_physics_parameters(const Options& options, const Coord& lattice) {
  std::vector<std::string> momenta;
  momenta.reserve(options.momenta.size());
  for (const Momentum& p : options.momenta) momenta.push_back(fmt::format("{}", fmt::join(p, ",")));
  return fmt::format(
      "lattice = {}\ngauge = {}\nseed = {}\nkappa = {:.14g}\nclover-csw = {}\nfermion-t-boundary = {}\n"
      "mass-normalization = {}\ntol = {}\nsink = {}\nmomentum = {}\nsave-propagator = {}\n{}",
      fmt::join(lattice, " "), describe_ensemble(options.origin), options.seed, fmt::join(options.kappas, " "),
      options.wilson.csw, to_string(options.get_time_boundary()), get_normalisation_name(options),
      options.solver.get_tolerance(),
      options.sinks.empty() ? "default" : fmt::format("{}", fmt::join(list_sink_names(options.sinks), " ")),
      fmt::join(momenta, " "), options.save_propagator, format_optional_parameters(options));
}

ResultData make_result_data(const TaskRecord& record, const Options& options, const Configuration& configuration,
                            const Source& source, const Coord& lattice, Contractions contractions) {
  using Integers = std::vector<std::int64_t>;
  ResultData data{.attributes{{"invert_version", get_version()},
                              {"conventions", kConventions},
                              {"parameters", record.parameters},
                              {"lattice", Integers(lattice.begin(), lattice.end())},
                              {"csw", options.wilson.csw},
                              {"clover_csw_t", options.wilson.get_csw_t()},
                              {"anisotropy", options.wilson.anisotropy},
                              {"nu", options.wilson.nu},
                              {"mu", options.mus},
                              {"theta", std::vector(options.wilson.theta.begin(), options.wilson.theta.end())},
                              {"boundary_cf", options.wilson.boundary_cf},
                              {"gauge_fix", get_gauge_fixing_name(options.gauge_fixing)},
                              {"link_smearing", format_link_smearing(options.link_smearing)},
                              {"source_link_smearing", format_link_smearing(options.source_link_smearing)},
                              {"fermion_t_boundary", to_string(options.get_time_boundary())},
                              {"mass_normalization", get_normalisation_name(options)},
                              {"tol", options.solver.get_tolerance()},
                              {"source", to_string(source)},
                              {"source_position", Integers(source.position.begin(), source.position.end())},
                              {"sinks", list_sink_names(options.get_measurements(source).sinks)},
                              {"configuration", configuration.name},
                              {"gauge_origin", configuration.origin},
                              {"gauge_format", record.gauge.format},
                              {"gauge_checksum", static_cast<std::int64_t>(record.gauge.checksum)},
                              {"gauge_stamp", record.gauge.file_fingerprint},
                              {"plaquette", record.gauge.observables.plaquette},
                              {"link_trace", record.gauge.observables.link_trace},
                              {"held_antiperiodic_sign", std::int64_t{record.gauge.held_antiperiodic_sign ? 1 : 0}},
                              {"gauge_checksum_ignored", std::int64_t{record.gauge.is_checksum_ignored ? 1 : 0}}}};
  if (record.smeared_plaquette) data.attributes["smeared_plaquette"] = *record.smeared_plaquette;
  if (options.gauge_fixing && record.gauge_fixing) {
    data.attributes.insert({{"gauge_fix_tol", options.gauge_fixing->tolerance},
                            {"gauge_fix_sweeps", std::int64_t{record.gauge_fixing->sweep_count}},
                            {"gauge_fix_divergence", record.gauge_fixing->divergence},
                            {"gauge_fix_link_trace", record.gauge_fixing->link_trace}});
  }
  add_solves(data, record.solves);
  add_error_bounds(data, record.solves, std::move(contractions.pion_at_rest));
  Integers momenta;
  for (const Momentum& p : options.momenta) momenta.insert(momenta.end(), p.begin(), p.end());
  data.arrays["momenta"] = {{options.momenta.size(), kTime}, momenta};
  for (Correlator& correlator : contractions.correlators) {
    data.arrays[correlator.name] = {{correlator.shape.begin(), correlator.shape.end()}, std::move(correlator.values)};
  }
  return data;
}

double estimate_result_bytes(const Options& options, const Coord& lattice, const Source& source) {
  constexpr double kHeaderBytes = 16 << 10;
  const auto mass_count = static_cast<double>(options.kappas.size());
  const auto sink_momentum_count =
      static_cast<double>(options.get_measurements(source).sinks.size() * options.momenta.size());
  const double site_count = options.save_propagator ? static_cast<double>(compute_volume(lattice)) : 0;
  const double correlator_size = mass_count * mass_count * sink_momentum_count * kChannels * lattice[kTime];
  const double propagator_size = mass_count * site_count * kPropagatorRhsCount * kPropagatorRhsCount;
  return kHeaderBytes + (correlator_size + propagator_size) * sizeof(std::complex<double>);
}

std::uint64_t read_gauge_checksum(const ResultFile& file) { return file.read_integer("gauge_checksum"); }

TaskRecord read_task_record(const ResultFile& file, const Options& options, const Source& source,
                            const Coord& lattice) {
  verify_datasets(file, options, source, lattice);
  if (file.read_text("source") != to_string(source) || !file.read_text("conventions").ends_with('.'))
    throw std::runtime_error("the attribute source or conventions is wrong");
  TaskRecord record{
      .parameters = file.read_text("parameters"),
      .gauge = {file.read_text("gauge_format"),
                {file.read_real("plaquette"), file.read_real("link_trace")},
                read_gauge_checksum(file),
                file.read_integer("held_antiperiodic_sign") != 0,
                file.has_attribute("gauge_checksum_ignored") && file.read_integer("gauge_checksum_ignored") != 0,
                {},
                file.read_text("gauge_stamp")}};
  if (options.gauge_fixing) {
    record.gauge_fixing = {static_cast<int>(file.read_integer("gauge_fix_sweeps")),
                           file.read_real("gauge_fix_divergence"), file.read_real("gauge_fix_link_trace")};
  }
  if (options.link_smearing) record.smeared_plaquette = file.read_real("smeared_plaquette");
  const std::size_t masses = options.kappas.size();
  const std::size_t nt = lattice[kTime];
  const auto iterations = file.read_array<std::int64_t>("iterations", masses * kPropagatorRhsCount);
  const auto residuals = file.read_array<double>("true_residual", masses * kPropagatorRhsCount);
  const auto pions = file.read_array<double>("pion", masses * nt);
  const auto seconds = file.read_array<double>("seconds", masses * kTimeComponentCount);
  for (std::size_t m = 0; m < masses; ++m) {
    PropagatorReport report{.timings = {{seconds[m * kTimeComponentCount]}},
                            .pion = {&pions[m * nt], &pions[m * nt] + nt}};
    report.timings[0].statistics.halo_wait_ns = std::llround(1e9 * seconds[m * kTimeComponentCount + 1]);
    report.timings[0].statistics.iteration_sums.wait_ns = std::llround(1e9 * seconds[m * kTimeComponentCount + 2]);
    for (std::size_t c = m * kPropagatorRhsCount; c < (m + 1) * kPropagatorRhsCount; ++c) {
      report.solve.rhs.push_back({SolveStatus::kConverged, static_cast<int>(iterations[c]), residuals[c]});
    }
    record.solves.push_back({options.kappas[m],
                             options.mus[m],
                             options.wilson.csw,
                             to_string(source),
                             ResultStatus::kSkipped,
                             {},
                             std::move(report)});
  }
  return record;
}

}  // namespace invert
