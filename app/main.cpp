// The program: parses the options, runs the job, and maps exceptions to exit codes.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "app/options/error_text.hpp"
#include "app/workflow/hdf5_probe.hpp"
#include "app/workflow/run.hpp"
#include "app/workflow/shutdown_policy.hpp"
#include "comms/mpi_session.hpp"
#include "runtime/error.hpp"

namespace {

using invert::kUsageError, invert::kDone, invert::kFailed;

invert::ExitCode run_command(const std::vector<std::string>& arguments) {
  const auto ranks = invert::Communicator::world();
  const auto request = invert::parse_options(arguments);
  const auto* options = std::get_if<invert::Options>(&request);
  invert::check_settings_match(options != nullptr ? options->shared_settings : "--help or --version\n", ranks);
  if (const auto* help = std::get_if<invert::HelpText>(&request)) {
    if (ranks.is_root()) fmt::print("{}\n", help->text);
    return kDone;
  }
  return invert::run_job(*options, ranks);
}

// A file that took the descriptor of a closed standard stream would receive its text. Writes to these fail.
void reserve_standard_descriptors() {
  int descriptor = 0;
  while (descriptor >= 0 && descriptor <= STDERR_FILENO) descriptor = open("/dev/null", O_RDONLY);
  close(descriptor);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == invert::kProbeFlag) {
    invert::serve_probe_requests();
    return kDone;
  }
  invert::install_signal_handlers();
  reserve_standard_descriptors();
  invert::MpiSession mpi;
  try {
    const invert::ExitCode code = run_command({argv + 1, argv + argc});
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return code;
    std::fputs("invert: cannot write to standard output\n", stderr);
    return kFailed;
  } catch (const std::exception& error) {
    const invert::ExitCode code = dynamic_cast<const invert::UsageError*>(&error) != nullptr ? kUsageError : kFailed;
    mpi.fail(invert::describe_error(error), code);
    return code;
  }
}
