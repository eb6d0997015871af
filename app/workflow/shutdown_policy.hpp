// When to stop early: at --time-limit, or on SIGUSR1.
#pragma once

#include <optional>

#include "comms/communicator.hpp"

namespace invert {

// Call first: starts the clock of --time-limit, and handles SIGUSR1.
void install_signal_handlers();

class ShutdownPolicy {
 public:
  // With `writes_files`, SIGUSR1 is deferred until the first file is written, since only then may the job exit with
  // kTasksRemain.
  ShutdownPolicy(std::optional<double> time_limit, bool writes_files, const Communicator& ranks)
      : time_limit_(time_limit), writes_files_(writes_files), ranks_(ranks) {}

  // Whether to start work that takes `seconds`. Once false, always false. Collective.
  bool has_time_for(double seconds);
  void record_written_file() { has_written_file_ = true; }

  bool is_stopped() const { return reason_ != nullptr; }
  const char* get_reason() const { return reason_; }
  bool has_written_file() const { return has_written_file_; }

 private:
  std::optional<double> time_limit_;
  bool writes_files_;
  const Communicator& ranks_;
  bool has_written_file_ = false;
  const char* reason_ = nullptr;
};

}  // namespace invert
