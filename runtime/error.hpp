// The exception types that callers distinguish. Any other exception may be local to one rank, and aborts the job.
#pragma once

#include <stdexcept>

namespace invert {

// An invalid parameter, flag or input file.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Thrown by all ranks at the same point, so they can continue to make collective calls.
struct CollectiveError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace invert
