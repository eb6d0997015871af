// The CPU binding of a rank, and the number of cores that are attributed to it.
#pragma once

#include <string>

#include "comms/communicator.hpp"

namespace invert {

struct CpuAffinity {
  std::string cpus;         // operating system indices, such as "0-3,8"
  std::string numa_nodes;   // likewise
  int core_count = 1;       // physical cores; one that n ranks may use counts 1/n
  int idle_core_count = 0;  // cores of the job to which the launcher has bound no rank
};

// Collective over the ranks of one host.
CpuAffinity query_cpu_affinity(const Communicator& host_ranks);

// Sets one OpenMP thread per core of `affinity`, unless OMP_NUM_THREADS is set. Returns the thread count.
int set_thread_count(const CpuAffinity& affinity);

}  // namespace invert
