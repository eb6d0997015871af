#include "app/options/self_test_flags.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/options/quda_flags.hpp"
#include "comms/transport_kinds.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

// The rest of a minute is for the launcher and MPI_Init.
constexpr double kSelfTestTimeLimitSeconds = 55;

void check_self_test_flag(const std::string& name) {
  const auto is_one_of = [&](const std::vector<std::string>& names) { return std::ranges::contains(names, name); };
  if (is_one_of({"self-test", "target", "device", "simd-bits", "comm", "interconnect", "gdr", "gridsize", "rank-order",
                 "time-limit", "report", "verbosity"}) ||
      is_one_of(kQudaGridFlags))
    return;
  const char* reason = "it solves a fixed problem, with its own gauge field, operator, sources and solver settings";
  if (is_one_of({"lattice", "dim", "partition"}) || is_one_of(kQudaDimFlags)) {
    reason = "it sizes the lattice by the rank count, with halos in all directions; --gridsize sets the process grid";
  } else if (is_one_of({"output", "save-gauge", "save-propagator", "sink", "momentum"})) {
    reason = "it writes no fields or correlators; --report writes its results";
  } else if (is_one_of({"benchmark", "without", "hop-only", "comm-sweep", "profile", "dry-run"})) {
    reason = "that flag belongs to another kind of run; start it separately";
  }
  throw UsageError(fmt::format("--self-test cannot have --{}: {}", name, reason));
}

}  // namespace

void check_self_test_flags(const Flags& flags) {
  std::ranges::for_each(flags.given_names, check_self_test_flag);
  std::ranges::for_each(flags.ignored_multigrid_names, check_self_test_flag);
}

SelfTestOptions resolve_self_test(const Flags& flags, const Options& options) {
  return {.transports = flags.given_names.contains("comm")
                            ? std::vector{options.lattice.transport}
                            : std::vector(kTransportKinds.begin(), kTransportKinds.end()),
          .time_limit = options.time_limit.value_or(kSelfTestTimeLimitSeconds)};
}

}  // namespace invert
