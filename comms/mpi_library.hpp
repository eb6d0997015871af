// Properties of the MPI library and the launcher in use, which need not be those that the program was built with.
#pragma once

#include <optional>
#include <string>

namespace invert {

// Whether the library reports that it can send from and receive into GPU memory.
bool is_mpi_cuda_aware();

// The major version if the library is Open MPI, and otherwise 0.
int query_open_mpi_version();

// The directory in which the library creates the backing files of shared-memory windows, if that is known.
std::optional<std::string> query_window_directory();

struct LauncherSize {
  std::string variable;  // the environment variable that gives `process_count`
  int process_count;
};

// The number of processes that the innermost launcher has started, if there is a launcher.
std::optional<LauncherSize> query_launcher_size();

}  // namespace invert
