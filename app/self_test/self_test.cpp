#include "app/self_test/self_test.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <set>

#include "app/options/error_text.hpp"
#include "app/report/console.hpp"
#include "app/report/json_report.hpp"
#include "app/report/report_file.hpp"
#include "app/report/self_test_text.hpp"
#include "app/self_test/transport_check.hpp"
#include "app/self_test/watchdog.hpp"
#include "app/workflow/preflight.hpp"
#include "comms/mpi_session.hpp"

namespace invert {
namespace {

// The other ranks time out this much later than rank 0, so that the launcher does not kill it while it reports.
constexpr int kReportSeconds = 2;

class SelfTest {
 public:
  SelfTest(const Options& options, const SelfTestOptions& self_test, const Communicator& ranks)
      : options_(options),
        self_test_(self_test),
        ranks_(ranks),
        console_(options, ranks),
        deadline_(std::chrono::steady_clock::now() +
                  std::chrono::seconds(std::llround(self_test.time_limit) + (ranks.is_root() ? 0 : kReportSeconds))),
        result_{.decomposition = decompose_self_test(ranks.size(), options.decomposition.grid)} {}

  ExitCode run() {
    check_outputs(options_, {}, result_.decomposition.global, ranks_);
    console_.print_lattice(result_.decomposition);
    const api::Context context = run_stage("the start-up", [&] { return api::Context(options_.context); });
    result_.target = get_target_name(context);
    print_target(context, run_stage("the start-up", [&] { return ranks_.gather(get_host_name()); }));
    const ReferenceSolution reference = run_stage("the one-rank solve", [&] { return compute_reference(); });
    result_.reference = reference.solve;
    console_.print(describe_reference(reference.solve, result_.decomposition.local));
    for (const TransportKind transport : self_test_.transports) run_check(context, transport, reference);
    ranks_.run_on_root([&] { report_verdict(); });
    return result_.has_passed() ? kDone : kFailed;
  }

 private:
  // Returns work(), which must neither print nor modify `result_`: a timeout does both concurrently.
  template <class Work>
  std::invoke_result_t<Work> run_stage(const std::string& stage, const Work& work) {
    const Watchdog watchdog(deadline_, [&] { exit_on_timeout(stage); });
    return work();
  }

  void print_target(const api::Context& context, const std::vector<std::string>& hosts) const {
    const std::size_t host_count = std::set(hosts.begin(), hosts.end()).size();
    console_.print(fmt::format("target     {}: {}; {} rank{} on {} host{}", get_target_name(context),
                               context.describe_processor(), ranks_.size(), ranks_.size() == 1 ? "" : "s", host_count,
                               host_count == 1 ? "" : "s"));
  }

  // All ranks solve the same cell concurrently, so the result needs no communication.
  ReferenceSolution compute_reference() const {
    ReferenceSolution reference{};
    ranks_.run_and_propagate_errors([&] { reference = solve_reference(); });
    return reference;
  }

  void run_check(const api::Context& context, TransportKind transport, const ReferenceSolution& reference) {
    console_.print(fmt::format("\n{}", to_string(transport)));  // first, in case the transport aborts the job
    api::LatticeOptions lattice_options = options_.lattice;
    lattice_options.transport = transport;
    const TransportCheck& check =
        result_.checks.emplace_back(run_stage(fmt::format("the check of {}", to_string(transport)), [&] {
          return check_transport(context, result_.decomposition, lattice_options, reference, ranks_);
        }));
    console_.print(describe_transport_check(check));
    if (options_.verbosity == Verbosity::kVerbose) console_.print_placement(check.placement);
    for (const std::string& warning : check.warnings) {
      if (printed_warnings_.insert(warning).second) console_.print_note(warning);
    }
  }

  // On rank 0 only.
  void report_verdict() const {
    console_.print("\n" + describe_verdict(result_));
    if (!result_.has_passed()) console_.print_error(describe_verdict(result_));
    if (options_.report) ReportFile(*options_.report).write(format_json_report(result_));
  }

  // The main thread may be inside MPI, so this calls neither MPI nor any destructor.
  [[noreturn]] void exit_on_timeout(const std::string& stage) {
    const std::string& message = result_.timeout_message.emplace(
        fmt::format("{} did not finish within the --time-limit of {} s", stage, self_test_.time_limit));
    try {
      if (ranks_.is_root()) {
        report_verdict();
      } else {
        print_line(fmt::format("invert: rank {}: {}", ranks_.get_rank(), message), stderr);
      }
    } catch (const std::exception& error) {
      console_.print_error(describe_error(error));
    }
    std::fflush(stdout);
    std::_Exit(kFailed);
  }

  const Options& options_;
  const SelfTestOptions& self_test_;
  const Communicator& ranks_;
  Console console_;
  std::chrono::steady_clock::time_point deadline_;
  SelfTestResult result_;
  std::set<std::string> printed_warnings_;
};

}  // namespace

ExitCode run_self_test(const Options& options, const SelfTestOptions& self_test, const Communicator& ranks) {
  return SelfTest(options, self_test, ranks).run();
}

}  // namespace invert
