#include "app/workflow/result_layout.hpp"

#include <fmt/ranges.h>

#include <iterator>
#include <numeric>
#include <sstream>

#include "app/options/action_flags.hpp"
#include "app/options/link_smearing_flags.hpp"
#include "io/checksum.hpp"

namespace invert {
namespace {

using Axis = ResultLayout::Axis;

constexpr std::array kLayoutKeys{"kappa", "mu", "sink", "momentum", "save-propagator"};

std::string describe_ensemble(const GaugeOrigin& origin) {
  if (const auto* chain = std::get_if<QuenchedChain>(&origin)) return fmt::format("quenched, beta {}", chain->beta);
  return std::holds_alternative<GaugeFiles>(origin) ? "files" : "unit";
}

Axis list_sink_names(const std::vector<GaussianSmearingParameters>& sinks) {
  Axis names(sinks.size());
  std::ranges::transform(sinks, names.begin(), [](const GaussianSmearingParameters& sink) { return to_string(sink); });
  return names;
}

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

// The words of the line of `key`, or none.
Axis read_words(const std::string& parameters, const std::string& key) {
  std::istringstream lines(parameters);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(key + " = ")) continue;
    std::istringstream words(line.substr(key.size() + 3));
    return {std::istream_iterator<std::string>(words), {}};
  }
  return {};
}

std::vector<std::size_t> sort_axis(const Axis& axis, const Axis& first) {
  std::vector<std::size_t> order(axis.size());
  std::ranges::iota(order, 0);
  // A repeated entry takes the place of its repetition in `first`.
  std::vector<std::ptrdiff_t> positions;
  Axis unused = first;
  for (const std::string& entry : axis) {
    const auto match = std::ranges::find(unused, entry);
    positions.push_back(match - unused.begin());
    if (match != unused.end()) match->clear();
  }
  std::ranges::sort(order, {}, [&](std::size_t index) { return std::tie(positions[index], axis[index]); });
  return order;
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
      options.wilson.csw, to_string(options.get_time_boundary()), options.get_normalisation_name(),
      options.solver.get_tolerance(),
      options.sinks.empty() ? "default" : fmt::format("{}", fmt::join(list_sink_names(options.sinks), " ")),
      fmt::join(momenta, " "), options.save_propagator, format_optional_parameters(options));
}

std::string remove_layout(const std::string& parameters) {
  std::string text;
  std::istringstream lines(parameters);
  for (std::string line; std::getline(lines, line);) {
    if (!std::ranges::contains(kLayoutKeys, line.substr(0, line.find(" = ")))) text += line + '\n';
    if (line.starts_with("mu = ")) text += "mu = not zero\n";  // a twisted mass is another action
  }
  return text;
}

ResultLayout parse_layout(const std::string& parameters, const Source& source) {
  ResultLayout layout{read_words(parameters, "kappa"), read_words(parameters, "sink"),
                      read_words(parameters, "momentum"), read_words(parameters, "save-propagator") == Axis{"true"}};
  Axis mus = read_words(parameters, "mu");
  if (mus.empty()) mus.assign(layout.masses.size(), "0");
  if (layout.masses.empty() || layout.sinks.empty() || layout.momenta.empty() || mus.size() != layout.masses.size())
    throw std::runtime_error("the parameters lack a valid line kappa, mu, sink or momentum");
  for (std::size_t mass = 0; mass < mus.size(); ++mass) layout.masses[mass] += ' ' + mus[mass];
  if (layout.sinks == Axis{"default"}) layout.sinks = list_sink_names(list_default_sinks(source));
  return layout;
}

std::uint32_t hash_layout(const ResultLayout& layout) {
  const std::string text = fmt::format("{};{};{};{}", fmt::join(layout.masses, ";"), fmt::join(layout.sinks, " "),
                                       fmt::join(layout.momenta, " "), layout.has_propagators);
  return compute_crc32(std::as_bytes(std::span(text)));
}

void sort_layout(Options& options, const std::string& first_parameters) {
  const ResultLayout first = parse_layout(first_parameters, options.sources.front());
  const ResultLayout own = parse_layout(format_physics_parameters(options, {}), options.sources.front());
  const std::vector<std::size_t> mass_order = sort_axis(own.masses, first.masses);
  options.kappas = select_entries(options.kappas, mass_order);
  options.mus = select_entries(options.mus, mass_order);
  options.momenta = select_entries(options.momenta, sort_axis(own.momenta, first.momenta));
  if (!options.sinks.empty()) options.sinks = select_entries(options.sinks, sort_axis(own.sinks, first.sinks));
}

}  // namespace invert
