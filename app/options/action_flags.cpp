#include "app/options/action_flags.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "runtime/error.hpp"

namespace invert {
namespace {

bool has_nonzero_value(const std::vector<double>& values) {
  return std::ranges::any_of(values, [](double value) { return value != 0; });
}

void check_dslash_type(const Flags& flags) {
  if (flags.csw_t && !flags.csw) throw UsageError("--clover-csw-t needs --clover-csw, for the spatial planes");
  if (!flags.dslash_type) return;
  const auto reject_if = [&](bool condition, const char* reason) {
    if (condition) throw UsageError(fmt::format("--dslash-type {} {}", flags.dslash_type->name, reason));
  };
  reject_if(flags.dslash_type->has_clover_term && !flags.csw, "needs --clover-csw");
  reject_if(!flags.dslash_type->has_clover_term && flags.csw, "cannot have a --clover-csw");
  reject_if(flags.dslash_type->is_twisted && flags.mu.empty(), "needs --mu");
  reject_if(!flags.dslash_type->is_twisted && has_nonzero_value(flags.mu),
            "cannot have a --mu; give twisted-mass or twisted-clover, or leave --dslash-type out");
}

std::vector<double> resolve_mus(const Flags& flags, std::size_t mass_count) {
  if (flags.mu.size() > 1 && flags.mu.size() != mass_count) {
    throw UsageError(fmt::format(
        "--mu has {} values, but needs one, or one for each mass, of which there are {}; repeat a mass to give it "
        "several",
        flags.mu.size(), mass_count));
  }
  std::vector<double> mus(mass_count);  // adding to +0 turns -0 into it, for parameters.txt
  for (std::size_t mass = 0; mass < mass_count && !flags.mu.empty(); ++mass)
    mus[mass] += flags.mu[mass % flags.mu.size()];
  return mus;
}

void add_action_notes(const Flags& flags, Options& options) {
  if (options.kappas.empty()) return;
  if (options.wilson.get_spatial_weight() != 1 && (!flags.kappa.empty() || !options.wilson.mass_normalised)) {
    options.notes.push_back(
        fmt::format("kappa is 1 / (8 + 2 mass) with any anisotropy; for kappa {:.10g}, QUDA's would be {:.10g}",
                    options.kappas.front(), options.get_wilson_parameters(0).get_temporal_kappa()));
  }
  const auto has_opposite_sign = [&](double mu) { return mu != 0 && std::ranges::contains(options.mus, -mu); };
  if (options.output && has_nonzero_value(options.mus) && std::ranges::none_of(options.mus, has_opposite_sign)) {
    options.notes.emplace_back(
        "the mesons pair mu with -mu, so the pion is the charged one; a nucleon of those two flavours needs the mass "
        "twice, with --mu MU -MU");
  }
}

}  // namespace

void resolve_action(const Flags& flags, Options& options) {
  check_dslash_type(flags);
  WilsonParameters& wilson = options.wilson;
  wilson.csw = flags.csw.value_or(0);
  wilson.csw_t = flags.csw_t;
  for (std::size_t mu = 0; mu < flags.theta.size(); ++mu) wilson.theta.at(mu) += flags.theta[mu];
  options.mus = resolve_mus(flags, options.kappas.size());
  add_action_notes(flags, options);
}

std::vector<std::string> list_action_settings(const Options& options) {
  const WilsonParameters& wilson = options.wilson;
  std::vector<std::string> settings;
  const auto add_if = [&](bool condition, const char* name, const std::vector<double>& values) {
    if (condition) settings.push_back(fmt::format("{} = {}", name, fmt::join(values, " ")));
  };
  const std::vector theta(wilson.theta.begin(), wilson.theta.end());
  add_if(wilson.anisotropy != 1, "anisotropy", {wilson.anisotropy});
  add_if(wilson.nu != 1, "nu", {wilson.nu});
  add_if(wilson.get_csw_t() != wilson.csw, "clover-csw-t", {wilson.get_csw_t()});
  add_if(has_nonzero_value(options.mus), "mu", options.mus);
  add_if(has_nonzero_value(theta), "theta", theta);
  add_if(wilson.boundary_cf != 1, "boundary-cf", {wilson.boundary_cf});
  return settings;
}

}  // namespace invert
