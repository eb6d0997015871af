// Run-time queries through dlsym, the MPI tool interface and the environment.
#include "comms/mpi_library.hpp"

#include <dlfcn.h>
#include <mpi.h>

#include <charconv>
#include <cstdlib>
#include <string_view>

namespace invert {
namespace {

// The bytes of a control variable of the tool interface, padded with zeros.
std::optional<std::string> read_control_variable(const char* name) {
  int provided = 0;
  MPI_T_init_thread(MPI_THREAD_SERIALIZED, &provided);
  std::optional<std::string> value;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  int index = 0;
  int count = 0;
  if (MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS &&
      MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) == MPI_SUCCESS) {
    value.emplace(sizeof(double) * (count + 1), '\0');
    if (MPI_T_cvar_read(handle, value->data()) != MPI_SUCCESS) value.reset();
    MPI_T_cvar_handle_free(&handle);
  }
  MPI_T_finalize();
  return value;
}

}  // namespace

// Open MPI and MPICH both have this query. Open MPI 4 reports its build option, even if opal_cuda_support is false.
bool is_mpi_cuda_aware() {
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  if (query == nullptr || query() != 1) return false;
  const std::optional<std::string> enabled = read_control_variable("opal_cuda_support");
  return !enabled || enabled->find_first_not_of('\0') != std::string::npos;
}

int query_open_mpi_version() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  constexpr std::string_view kPrefix = "Open MPI v";
  int major = 0;
  if (text.starts_with(kPrefix)) std::from_chars(text.data() + kPrefix.size(), text.data() + text.size(), major);
  return major;
}

std::optional<std::string> query_window_directory() {
  static const std::optional<std::string> directory = read_control_variable("osc_sm_backing_directory");
  return directory.transform([](const std::string& padded) { return padded.substr(0, padded.find('\0')); });
}

// mpirun and mpiexec may themselves run inside a Slurm step, so Slurm's variable comes last.
std::optional<LauncherSize> query_launcher_size() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(variable))
      return LauncherSize{variable, static_cast<int>(std::strtol(value, nullptr, 10))};
  }
  return std::nullopt;
}

}  // namespace invert
