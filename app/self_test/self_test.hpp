// The run of --self-test: the reference solve, the check of each transport, and the verdict.
#pragma once

#include "app/workflow/run.hpp"

namespace invert {

// Collective. At self_test.time_limit it reports the unfinished stage and ends the process with kFailed.
ExitCode run_self_test(const Options& options, const SelfTestOptions& self_test, const Communicator& ranks);

}  // namespace invert
