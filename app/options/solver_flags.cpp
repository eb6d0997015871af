#include "app/options/solver_flags.hpp"

#include <fmt/format.h>

#include "runtime/error.hpp"

namespace invert {
namespace {

// Combines --inv-type and --inv-multigrid.
Method resolve_requested_method(const Flags& flags) {
  const Method method = flags.method.value_or(flags.uses_multigrid == false ? Method::kCg : Method::kAuto);
  if (flags.uses_multigrid == true) {
    if (method != Method::kCg && method != Method::kBicgstab) return Method::kMultigrid;
    throw UsageError(fmt::format("--inv-multigrid true cannot have --inv-type {}: the outer solver of multigrid is gcr",
                                 to_string(method)));
  }
  if (method == Method::kGcr) throw UsageError("--inv-type gcr needs --inv-multigrid true; or give --inv-type mg");
  if (method == Method::kMultigrid && flags.uses_multigrid == false)
    throw UsageError("--inv-type mg cannot have --inv-multigrid false");
  return method;
}

Method resolve_method(const Flags& flags) {
  Method method = resolve_requested_method(flags);
  if (method == Method::kAuto && (flags.benchmark || flags.solves_normal_equations == true)) method = Method::kCg;
  if (method == Method::kMultigrid && flags.benchmark) {
    throw UsageError(
        "--benchmark needs cg or bicgstab: a multigrid iteration has no fixed cost; time a solve with --report");
  }
  if (flags.solves_normal_equations && *flags.solves_normal_equations != (method == Method::kCg))
    throw UsageError("--solve-type must be normop-pc or normerr-pc for cg, and direct-pc for bicgstab and mg");
  return method;
}

// QUDA's command lines have an entry for the coarsest level too, which is not coarsened.
template <class Value>
void drop_coarsest_level(std::map<int, Value>& by_level, const char* flag, int level_count,
                         std::vector<std::string>& notes) {
  if (const auto excess = by_level.lower_bound(level_count); excess != by_level.end()) {
    throw UsageError(fmt::format("{} names level {}, but --mg-levels {} has the levels 0 to {}", flag, excess->first,
                                 level_count, level_count - 1));
  }
  if (by_level.erase(level_count - 1) > 0)
    notes.push_back(fmt::format("{} of level {} has no effect: that is the coarsest level", flag, level_count - 1));
}

void resolve_multigrid(const Flags& flags, Options& options) {
  MultigridOptions& multigrid = options.solver.multigrid;
  const Method method = options.solver.method;
  const bool is_allowed = method == Method::kMultigrid || (method == Method::kAuto && flags.uses_multigrid != false);
  const auto check_allowed = [&](bool is_given, const char* flag) {
    if (!is_given || is_allowed) return;
    throw UsageError(fmt::format(
        "{} needs multigrid, but {}; give --inv-type mg, or leave {} out", flag,
        flags.uses_multigrid == false ? "--inv-multigrid is false" : fmt::format("the solver is {}", to_string(method)),
        flag));
  };
  check_allowed(multigrid.level_count.has_value(), "--mg-levels");
  check_allowed(!multigrid.blocks.empty(), "--mg-block-size");
  check_allowed(!multigrid.vector_counts.empty(), "--mg-nvec");
  if (!is_allowed) multigrid.batch_size = 0;
  if (const std::optional<int> level_count = multigrid.level_count) {
    drop_coarsest_level(multigrid.blocks, "--mg-block-size", *level_count, options.notes);
    drop_coarsest_level(multigrid.vector_counts, "--mg-nvec", *level_count, options.notes);
  }
}

// That of the whole job and not of its pending tasks, so that a resumed job selects the same methods.
Workload make_workload(const Options& options) {
  int rhs_count = 0;
  for (const Source& source : options.sources) rhs_count += source.rhs_count;
  return {options.kappas, rhs_count, options.mus};
}

}  // namespace

void resolve_solver(const Flags& flags, Options& options) {
  options.solver.method = resolve_method(flags);
  resolve_multigrid(flags, options);
  options.solver.workload = make_workload(options);
}

}  // namespace invert
