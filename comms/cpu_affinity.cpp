// Derives the CPU binding from hwloc and from the OpenMP places.
#include "comms/cpu_affinity.hpp"

#include <hwloc.h>
#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

namespace invert {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;
using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

Bitmap allocate_bitmap() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

std::string format_bitmap(const Bitmap& bitmap) {
  char* text = nullptr;
  hwloc_bitmap_list_asprintf(&text, bitmap.get());
  return std::unique_ptr<char, decltype(&std::free)>(text, std::free).get();
}

Topology load_topology() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0 || hwloc_topology_load(topology) != 0)
    throw std::runtime_error("hwloc cannot load the topology of this host");
  return {topology, hwloc_topology_destroy};
}

// With OMP_PROC_BIND or OMP_PLACES, OpenMP has already bound this thread to the first OpenMP place.
Bitmap query_usable_cpus(const Topology& topology) {
  Bitmap cpus = allocate_bitmap();
  hwloc_get_cpubind(topology.get(), cpus.get(), HWLOC_CPUBIND_THREAD);
  for (int place_index = 0; place_index < omp_get_num_places(); ++place_index) {
    std::vector<int> cpu_ids(omp_get_place_num_procs(place_index));
    omp_get_place_proc_ids(place_index, cpu_ids.data());
    for (const int cpu : cpu_ids) hwloc_bitmap_set(cpus.get(), cpu);
  }
  return cpus;
}

}  // namespace

CpuAffinity query_cpu_affinity(const Communicator& host_ranks) {
  const Topology topology = load_topology();
  const Bitmap cpus = query_usable_cpus(topology);
  const Bitmap nodes = allocate_bitmap();
  hwloc_cpuset_to_nodeset(topology.get(), cpus.get(), nodes.get());

  const int depth = hwloc_get_type_or_below_depth(topology.get(), HWLOC_OBJ_CORE);
  std::vector<hwloc_const_cpuset_t> cores(hwloc_get_nbobjs_by_depth(topology.get(), depth));
  for (unsigned n = 0; n < cores.size(); ++n) cores[n] = hwloc_get_obj_by_depth(topology.get(), depth, n)->cpuset;

  // A batch system may show each rank only its own cores, so ranks compare cores by their first CPU's number.
  const int last_cpu = hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(topology.get()));
  std::vector<double> ranks_per_core(static_cast<std::size_t>(host_ranks.max(last_cpu)) + 1);
  for (const hwloc_bitmap_s* core : cores)
    ranks_per_core[hwloc_bitmap_first(core)] = hwloc_bitmap_intersects(cpus.get(), core);
  host_ranks.sum(ranks_per_core);

  CpuAffinity affinity{.cpus = format_bitmap(cpus), .numa_nodes = format_bitmap(nodes)};
  double fractional_cores = 1e-6;  // so that 3 * (1/3) is not rounded down
  for (const hwloc_bitmap_s* core : cores) {
    const double rank_count = ranks_per_core[hwloc_bitmap_first(core)];
    if (rank_count == 0) ++affinity.idle_core_count;
    if (hwloc_bitmap_intersects(cpus.get(), core) != 0) fractional_cores += 1 / rank_count;
  }
  affinity.core_count = std::max(1, static_cast<int>(fractional_cores));
  return affinity;
}

int set_thread_count(const CpuAffinity& affinity) {
  if (std::getenv("OMP_NUM_THREADS") == nullptr) omp_set_num_threads(affinity.core_count);
  return omp_get_max_threads();
}

}  // namespace invert
