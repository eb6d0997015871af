// The objects behind the public handles. This header is not installed.
#pragma once

#include <future>

#include "api/memory_plan.hpp"
#include "api/propagator.hpp"
#include "api/spinor_field.hpp"
#include "comms/cpu_affinity.hpp"
#include "io/gauge/reader.hpp"
#include "measure/source_field.hpp"

namespace invert::api {

struct Context::Implementation {
  Communicator ranks;
  Communicator host_ranks = ranks.split_by_host();
  CpuAffinity affinity = query_cpu_affinity(host_ranks);
  int thread_count = 1;
  int device_ordinal = -1;
  bool has_unused_gpu = false;  // on all ranks, under TargetKind::kAuto
  std::shared_ptr<Executor> executor;
};

struct Lattice::Implementation {
  Implementation(Context handle, const Decomposition& blocks, const LatticeOptions& lattice_options);

  Context owner;
  Decomposition decomposition;
  LatticeOptions options;
  invert::Context context;
  invert::Lattice lattice{context, decomposition.local};
  std::vector<std::string> warnings;  // other than those of the transport
};

struct GaugeField::Implementation {
  explicit Implementation(Lattice handle);

  Lattice owner;
  invert::GaugeField field;
  Buffer host_links;  // into which files are read
  std::string prefetched_path;
  std::future<GaugeBlock> prefetched_block;
};

struct SourceField::Implementation {
  Lattice owner;
  invert::SourceField field;
  std::optional<Propagator> values;  // to which `field` refers
};

struct Propagator::Implementation {
  Lattice owner;
  TimeSlicePropagator slices;
};

struct SpinorField::Implementation {
  Lattice owner;
  TimeSlicePropagator slices;
};

struct Access {
  template <class Handle>
  static auto& get(const Handle& handle) {
    return *handle.implementation_;
  }
};

// The largest batch with which multigrid fits into the memory that is free now, or zero.
int fit_multigrid_batch(const Context& context, const Decomposition& decomposition, const LatticeOptions& options,
                        const MemoryRequest& request);

// Throws a UsageError on all ranks unless `condition` holds on all ranks of `lattice`.
inline void require(const Lattice& lattice, bool condition, const std::string& message) {
  if (!Access::get(lattice).context.get_ranks().all(condition)) throw UsageError(message);
}

inline bool is_same_lattice(const Lattice& first, const Lattice& second) {
  return &Access::get(first) == &Access::get(second);
}

// Throws a UsageError unless MPI is usable and `communicator` is not null.
void check_communicator(MPI_Comm communicator);
// Throws a UsageError that names the first invalid member.
void check_parameters(const WilsonParameters& wilson);

// Throws a UsageError if the links have not been set.
const invert::GaugeField& get_links(const GaugeField& gauge);
// The inverse of GaugeField::set_links. Local.
void download_links(const GaugeField& gauge, std::span<std::complex<double>> links);

// These throw a UsageError that calls the argument `name` unless it fits the lattice, and has `rhs_count`.
const TimeSlicePropagator& get_slices(const SpinorField& field, const Lattice& lattice, const char* name);
const TimeSlicePropagator& get_slices(const SpinorField& field, const Lattice& lattice, int rhs_count,
                                      const char* name);
void check_time(const Lattice& lattice, int time, const char* name);

}  // namespace invert::api
