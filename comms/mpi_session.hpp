// Initialization and finalization of MPI, and termination of a job in which some ranks fail.
#pragma once

#include <mpi.h>

#include <string>
#include <string_view>

namespace invert {

class MpiSession {
 public:
  MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession();

  // Called by each rank that has failed; the lowest of them prints `message`. Returns if all ranks have failed.
  // Otherwise the others are blocked on this rank, so it aborts the job with `exit_code`.
  void fail(std::string_view message, int exit_code);

  // For a library whose shutdown finalizes MPI: the destructor calls `finalize` instead of MPI_Finalize.
  static void set_finalizer(void (*finalize)());

 private:
  MPI_Comm failure_comm_ = MPI_COMM_NULL;
};

std::string get_host_name();
bool is_mpi_finalized();
// Whether `ranks` holds all processes of the job, in their original order. Not collective.
bool is_congruent_to_world(MPI_Comm ranks);

// False after MPI_Finalize and during stack unwinding, when other ranks may never call the same destructor.
bool can_release_collectively();

}  // namespace invert
