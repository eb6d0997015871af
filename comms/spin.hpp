// Host-side spin waits that drive MPI progress.
#pragma once

#include <mpi.h>

#include <vector>

#include "comms/signals.hpp"
#include "runtime/clock.hpp"
#include "runtime/poll.hpp"

namespace invert {

// A long wait drives MPI progress, since a peer may depend on a pending message.
template <class Predicate>
void spin_until(Predicate is_done) {
  poll_until(is_done, [] {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
  });
}

// Waits until has_arrived(face) has returned true for each of `faces`, and adds each wait time to `waits`.
template <class Predicate>
void wait_for_faces(const std::vector<int>& faces, FaceWaits& waits, Predicate has_arrived) {
  const std::int64_t start = get_host_time_ns();
  unsigned pending = 0;
  for (const int face : faces) pending |= 1U << face;
  spin_until([&] {
    for (const int face : faces) {
      if ((pending >> face & 1) == 0 || !has_arrived(face)) continue;
      pending &= ~(1U << face);
      waits[face] += get_host_time_ns() - start;
    }
    return pending == 0;
  });
}

}  // namespace invert
