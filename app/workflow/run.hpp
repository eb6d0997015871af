// A whole run, from its checks to its exit code.
#pragma once

#include "app/options/options.hpp"
#include "comms/communicator.hpp"

namespace invert {

enum ExitCode { kDone = 0, kFailed = 1, kUsageError = 2, kTasksRemain = 3 };

// Throws a UsageError on all ranks unless their `settings`, one per line, are the same.
void check_settings_match(const std::string& settings, const Communicator& ranks);

// Collective.
ExitCode run_job(const Options& requested, const Communicator& ranks);

}  // namespace invert
