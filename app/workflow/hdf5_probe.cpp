#include "app/workflow/hdf5_probe.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <csignal>

#include "io/gauge/format.hpp"
#include "io/propagator_file.hpp"
#include "io/result_file.hpp"

namespace invert {
namespace {

struct ProbeRequest {
  ProbedFile kind;
  std::optional<Geometry> block;
  std::array<char, PATH_MAX> path;
  std::array<char, PATH_MAX> dataset;
};

// Metadata take milliseconds of CPU time, however slow the disk is. SIGPROF ends the process; zero cancels the timeout.
void set_cpu_timeout(int seconds) {
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void probe_file(const ProbeRequest& request) {
  constexpr int kResultTimeoutSeconds = 2;
  constexpr int kGaugeTimeoutSeconds = 10;  // the file may have very many chunks
  set_cpu_timeout(request.kind == ProbedFile::kResult ? kResultTimeoutSeconds : kGaugeTimeoutSeconds);
  if (request.kind == ProbedFile::kResult) return ResultFile(request.path.data()).read_metadata();
  if (request.kind == ProbedFile::kSource && request.block)
    return probe_propagator(request.path.data(), request.dataset.data(), *request.block, [] { set_cpu_timeout(0); });
  const std::unique_ptr<GaugeFile> file = open_hdf5(request.path.data());
  set_cpu_timeout(0);
  if (request.block) file->probe_read(*request.block);
}

}  // namespace

void serve_probe_requests() {
  constexpr rlimit kNoCoreDump{0, 0};
  setrlimit(RLIMIT_CORE, &kNoCoreDump);
  for (ProbeRequest request{}; recv(STDIN_FILENO, &request, sizeof request, 0) == sizeof request;) {
    bool succeeded = true;
    try {
      probe_file(request);
    } catch (const std::exception&) {
      succeeded = false;
    }
    send(STDIN_FILENO, &succeeded, sizeof succeeded, MSG_NOSIGNAL);
  }
}

// Unlike a fork, a spawn is safe beside memory that a network card or a GPU has pinned.
void Hdf5Probe::start_subprocess() {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot create a socket pair");
  posix_spawn_file_actions_t redirections;
  posix_spawn_file_actions_init(&redirections);
  posix_spawn_file_actions_adddup2(&redirections, sockets[1], STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&redirections, output, "/dev/null", O_WRONLY, 0);
  // A batch system may send SIGUSR1 to every process of the job.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  std::string name = "invert";
  std::string flag(kProbeFlag);
  const std::array<char*, 3> arguments{name.data(), flag.data(), nullptr};
  const int error = posix_spawn(&subprocess_, "/proc/self/exe", &redirections, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&redirections);
  close(sockets[1]);
  if (error != 0) {
    close(sockets[0]);
    throw std::system_error(error, std::generic_category(), "cannot start the subprocess that probes HDF5 files");
  }
  socket_ = sockets[0];
}

void Hdf5Probe::stop_subprocess() {
  if (socket_ < 0) return;
  close(std::exchange(socket_, -1));
  kill(subprocess_, SIGKILL);
  waitpid(subprocess_, nullptr, 0);
}

void Hdf5Probe::send_request(const std::string& path, ProbedFile kind, const std::optional<Geometry>& block,
                             const std::string& dataset) {
  const RawFile regular_file(path);  // HDF5 would wait for the other end of a pipe
  if (!hdf5::is_hdf5(path)) return;
  if (socket_ < 0) start_subprocess();
  ProbeRequest request{kind, block};
  path.copy(request.path.data(), request.path.size() - 1);
  dataset.copy(request.dataset.data(), request.dataset.size() - 1);
  send(socket_, &request, sizeof request, MSG_NOSIGNAL);
  bool succeeded = false;
  const bool has_replied = TEMP_FAILURE_RETRY(recv(socket_, &succeeded, sizeof succeeded, 0)) > 0;
  if (!succeeded) stop_subprocess();  // the error may have corrupted the state of the library
  if (!has_replied) throw std::runtime_error("damaged metadata crash or hang the HDF5 library");
}

}  // namespace invert
