#include "app/options/quda_flags.hpp"

#include <fmt/format.h>

#include "app/options/values.hpp"
#include "comms/text.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

using Strings = std::vector<std::string>;

// A flag that is accepted only with a value that selects a supported feature.
struct RestrictedOption {
  const char* name;
  Strings accepted;
  const char* reason;
};

const Strings kFalseValues{"false", "0", "no", "off"};
const Strings kTrueValues{"true", "1", "yes", "on"};

const std::vector<RestrictedOption> kRestrictedOptions{
    {"compute-clover", kTrueValues, "the clover term is always computed from the links, never drawn at random"},
    {"compute-clover-trlog", kFalseValues, "no determinant is computed, though a singular clover term is reported"},
    {"distance-pc-alpha0", {"0"}, "far time slices are made accurate by refinement, which is always on"},
    {"enable-testing", kFalseValues, "the tests are programs of their own"},
    {"flavor", {"singlet"}, "there is no non-degenerate doublet; --mu takes either sign"},
    {"gauge-smear", kFalseValues, "invert_test solves on unsmeared links with it; to smear them, give --link-smearing"},
    {"inv-deflate", kFalseValues, "there is no deflation"},
    {"matpc", {"even-even", "odd-odd", "even-even-asym", "odd-odd-asym"}, "the value is not a kind of even-odd system"},
    {"multishift", {"1"}, "there is no multi-shift solver; give --mass several values"},
    {"solution-type", {"mat"}, "the solution is always that of M x = b"},
    {"solve-type", {"normop-pc", "normerr-pc", "direct-pc"}, "the solvers are always even-odd preconditioned"},
    {"tolhq", {"0"}, "there is no heavy-quark residual; every time slice is checked instead"}};

// These tune QUDA's own implementation, and change no answer.
const Strings kIgnoredOptions{"alternative-reliable", "max-res-increase", "max-res-increase-total",
                              "native-blas-lapack", "pipeline", "solution-pipeline", "solver-ext-lib-type",
                              // These only configure QUDA's other operators and its inner solvers.
                              "Lsdim", "ngcrkrylov", "maxiter-precondition", "tol-precondition",
                              "verbosity-precondition", "prec-eigensolver", "prec-null", "prec-precondition",
                              "prec-refine", "prec-ritz", "recon-eigensolver", "recon-precondition"};

struct UnsupportedOption {
  Strings prefixes;
  const char* reason;
};

const std::vector<UnsupportedOption> kUnsupportedOptions{
    {{"eig-", "df-"}, "there is no eigensolver or deflation"},
    {{"precon-"}, "the only preconditioners are those of bicgstab and mg"},
    {{"ca-basis", "cheby-"}, "the solvers are cg, bicgstab and mg"},
    {{"multishift-"}, "there is no multi-shift solver; give --mass several values"},
    {{"epsilon", "evmax"}, "there is no non-degenerate doublet"},
    {{"m5", "b5", "c5", "eofa-", "madwf-", "mobius-", "laplace3D", "compute-fat-long", "tadpole-coeff"},
     "the operators are Wilson and clover, with or without a twisted mass"},
    {{"dagger"}, "M is solved for, and M(mu)^+ = g5 M(-mu) g5"},
    {{"distance-pc-"}, "far time slices are made accurate by refinement, which is always on"},
    {{"gaussian-sigma"}, "random links are uniform in SU(3); --beta makes a physical field"},
    {{"grid-partition"}, "all ranks work on each source; use a job array"},
    {{"msrc", "dilution-block-size"}, "the flag belongs to QUDA's other tests"}};

// Rewrites 1.0 as 1.
std::string normalise_number(const std::string& value) {
  double number = 0;
  return scan_exact(value, "%lf", number) ? fmt::format("{}", number) : value;
}

// `extents` is left empty if no flag gives any.
void translate_extents(const Flags& flags, const Strings& names, std::optional<int> fallback, const char* native_flag,
                       std::vector<int>& extents) {
  const auto given = [&](const std::string& name) { return flags.quda_extents.at(name); };
  if (std::ranges::none_of(names, [&](const std::string& name) { return given(name).has_value(); })) return;
  if (!extents.empty()) throw UsageError(fmt::format("give {} or --{} and the like, not both", native_flag, names[0]));
  const std::optional<int> space = names.size() > kDims ? given(names.back()) : std::nullopt;
  for (int mu = 0; mu < kDims; ++mu) {
    if (mu < kTime && space && given(names[mu]))
      throw UsageError(fmt::format("give --sdim or --{}, not both", names[mu]));
    const std::optional<int> extent = given(names[mu]) ? given(names[mu]) : (mu < kTime && space ? space : fallback);
    if (!extent) throw UsageError(fmt::format("--{} is missing: unlike QUDA, invert has no default extent", names[mu]));
    extents.push_back(*extent);
  }
}

void translate_value(Flags& flags, const std::string& name, const std::string& value) {
  const auto note = [&](const char* text) {
    flags.options.notes.push_back(fmt::format("--{} {} {}", name, value, text));
  };
  if (std::ranges::contains(kIgnoredOptions, name)) return note("tunes QUDA's solver, and has no effect here");
  const RestrictedOption& rule = *std::ranges::find(kRestrictedOptions, name, &RestrictedOption::name);
  const bool wilson = !flags.csw && !(flags.dslash_type && flags.dslash_type->has_clover_term);
  if (name == "compute-clover" && wilson &&
      (std::ranges::contains(kTrueValues, value) || std::ranges::contains(kFalseValues, value)))
    return note("has no effect on Wilson fermions");
  if (!std::ranges::contains(rule.accepted, normalise_number(value)))
    throw UsageError(fmt::format("--{} {} is not supported: {}", name, value, rule.reason));
  if (name == "matpc" && value != "even-even-asym") note("gives the same solution as even-even-asym, which is used");
  if (name == "solve-type") flags.solves_normal_equations = value != "direct-pc";
}

}  // namespace

std::vector<std::string> list_quda_value_flags() {
  Strings names = kIgnoredOptions;
  for (const RestrictedOption& rule : kRestrictedOptions) names.emplace_back(rule.name);
  return names;
}

bool is_ignored_multigrid_flag(std::string_view name) {
  const auto resembles = [&](std::string_view native) { return compute_edit_distance(name, native) <= 1; };
  return name.starts_with("mg-") &&
         std::ranges::none_of(std::array{"mg-levels", "mg-block-size", "mg-nvec"}, resembles);
}

void extract_ignored_multigrid_flags(std::vector<std::string>& arguments, Flags& flags) {
  Strings kept;
  bool is_ignored = false;
  for (std::string& argument : arguments) {
    if (argument.starts_with("--")) {
      const std::string name = argument.substr(2, argument.find('=') - 2);
      is_ignored = is_ignored_multigrid_flag(name);
      if (is_ignored) flags.ignored_multigrid_names.insert(name);
    }
    if (!is_ignored) kept.push_back(std::move(argument));
  }
  arguments = std::move(kept);
}

std::string get_unsupported_reason(const std::string& name) {
  for (const auto& [prefixes, reason] : kUnsupportedOptions) {
    for (const std::string& prefix : prefixes) {
      if (name == prefix || name.starts_with(prefix.ends_with('-') ? prefix : prefix + '-')) return reason;
    }
  }
  return "";
}

void translate_quda_flags(Flags& flags) {
  translate_extents(flags, kQudaDimFlags, std::nullopt, "--dim", flags.dim);
  translate_extents(flags, kQudaGridFlags, 1, "--gridsize", flags.gridsize);
  if (flags.clover_coefficient.value_or(0) != 0) {  // QUDA takes 0 for "not given"
    if (flags.csw || flags.kappa.size() + flags.mass.size() != 1) {
      throw UsageError("--clover-coeff is kappa times csw, so it needs one --kappa or --mass and no --clover-csw");
    }
    if (flags.options.wilson.anisotropy != 1 || flags.options.wilson.nu != 1)
      throw UsageError("--clover-coeff is ambiguous with --anisotropy or --nu; give --clover-csw and --clover-csw-t");
    flags.csw = *flags.clover_coefficient * (flags.kappa.empty() ? 8 + 2 * flags.mass[0] : 1 / flags.kappa[0]);
  }
  for (const auto& [name, value] : flags.quda_values) {
    if (value) translate_value(flags, name, to_lower_case(*value));
  }
  for (const std::string& name : flags.ignored_multigrid_names)
    flags.options.notes.push_back(fmt::format("--{} configures QUDA's multigrid, and has no effect here", name));
}

}  // namespace invert
