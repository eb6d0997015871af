// The only source file that depends on MPI_COMM_WORLD.
#include "comms/mpi_session.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <exception>
#include <thread>
#include <vector>

namespace invert {
namespace {

using namespace std::chrono_literals;

constexpr auto kFailureTimeout = 2s;

void (*library_finalizer)() = nullptr;

bool wait_with_timeout(MPI_Request& request) {
  const auto deadline = std::chrono::steady_clock::now() + kFailureTimeout;
  int done = 0;
  while (MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
  return done != 0;
}

}  // namespace

MpiSession::MpiSession() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_dup(MPI_COMM_WORLD, &failure_comm_);
  MPI_Pcontrol(0);  // until a solve begins
}

MpiSession::~MpiSession() {
  if (library_finalizer != nullptr) library_finalizer();
  if (!is_mpi_finalized()) MPI_Finalize();
}

void MpiSession::set_finalizer(void (*finalize)()) { library_finalizer = finalize; }

void MpiSession::fail(std::string_view message, int exit_code) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(failure_comm_, &rank);
  MPI_Comm_size(failure_comm_, &size);
  std::fflush(stdout);

  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(failure_comm_, &barrier);
  if (wait_with_timeout(barrier)) {
    if (rank == 0) fmt::print(stderr, "invert: {}\n", message);
    return;
  }

  // Suppress the output of the higher ranks, and wait for the same notification from a lower rank.
  std::vector<MPI_Request> notifications(size, MPI_REQUEST_NULL);
  for (int higher_rank = rank + 1; higher_rank < size; ++higher_rank) {
    MPI_Isend(nullptr, 0, MPI_BYTE, higher_rank, 0, failure_comm_, &notifications[higher_rank]);
  }
  MPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, failure_comm_, &notifications[rank]);
  if (wait_with_timeout(notifications[rank]))
    std::this_thread::sleep_for(4 * kFailureTimeout);  // until that rank aborts
  fmt::print(stderr, "invert: rank {}: {}\n", rank, message);
  MPI_Abort(MPI_COMM_WORLD, exit_code);
}

std::string get_host_name() {
  std::string name(MPI_MAX_PROCESSOR_NAME, '\0');
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  name.resize(length);
  return name;
}

bool is_mpi_finalized() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized != 0;
}

bool is_congruent_to_world(MPI_Comm ranks) {
  int result = MPI_UNEQUAL;
  MPI_Comm_compare(ranks, MPI_COMM_WORLD, &result);
  return result == MPI_IDENT || result == MPI_CONGRUENT;
}

bool can_release_collectively() { return std::uncaught_exceptions() == 0 && !is_mpi_finalized(); }

}  // namespace invert
