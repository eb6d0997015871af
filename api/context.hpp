// The machine and the lattice on which the library computes.
//
// MPI must be initialised, with MPI_THREAD_SERIALIZED if a progress thread is to be used. The library works on a
// duplicate of the caller's communicator. Unless a function says otherwise it is collective over that communicator, as
// is destroying any of these objects. Each object keeps those alive from which it was created.
//
// A UsageError or CollectiveError is thrown by all ranks at once. Its message names a parameter in backquotes.
#pragma once

#include <mpi.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "comms/transport_options.hpp"
#include "lattice/comm_statistics.hpp"
#include "lattice/decomposition.hpp"
#include "runtime/error.hpp"

namespace invert::api {

enum class TargetKind { kAuto, kCpu, kCuda };

struct ContextOptions {
  MPI_Comm communicator = MPI_COMM_WORLD;
  TargetKind target = TargetKind::kAuto;  // kAuto: the CPU, unless `device` is given
  std::optional<int> device;              // default: the rank on its host, modulo the GPU count
  std::optional<int> vector_bits;         // of a CPU; default: the widest that all ranks have
  // Sets the OpenMP thread count of the calling thread to this rank's share of the cores, unless OMP_NUM_THREADS is
  // set.
  bool sets_thread_count = true;
};

// The processor of each rank. Copies share it.
class Context {
 public:
  explicit Context(const ContextOptions& options = {});

  // All of these are local.
  bool is_gpu() const;
  int get_device_ordinal() const;  // of the GPU, or -1
  void* get_cuda_stream() const;   // the cudaStream_t of all kernels and copies, or null
  std::string describe_processor() const;
  void synchronize() const;  // waits for the device

 private:
  friend struct Access;
  struct Implementation;
  std::shared_ptr<Implementation> implementation_;
};

struct LatticeOptions {
  RankOrder rank_order = RankOrder::kCompact;
  TransportKind transport = TransportKind::kDirect;
  bool gpu_buffers = false;  // pass device memory to a CUDA-aware MPI
  InterconnectKind interconnect = TransportOptions{}.interconnect;
};

struct RankPlacement {
  std::string host;
  Coord position;  // in the process grid
  std::string cpus;
  std::string numa_nodes;
  int thread_count;
  std::string processor;
  std::array<int, kFaces> neighbours;
  std::array<std::string, kFaces> data_paths;  // empty where no halo is exchanged
};

// A lattice divided among the ranks of a Context, with its transport. Copies share it.
class Lattice {
 public:
  // `decomposition` comes from decompose().
  Lattice(const Context& context, const Decomposition& decomposition, const LatticeOptions& options = {});
  // On the process grid with the least surface.
  Lattice(const Context& context, const Coord& extent, const LatticeOptions& options = {});

  // These three are local.
  const Decomposition& get_decomposition() const;
  Coord get_origin() const;  // the global coordinates of this rank's first site
  // Conditions that cost performance; the same on all ranks. A later solve may add to them.
  std::vector<std::string> get_warnings() const;

  // Indexed by rank.
  std::vector<RankPlacement> gather_placement() const;
  // Times one halo exchange from 8 B to 2 MiB per face, and the allreduce.
  CommBenchmarkResult benchmark_transport() const;
  // The seconds of one exchange of both faces of `dimension` on the slowest rank, sampled for about `time_limit`
  // seconds at most. `face_bytes` is a power of two from 8 to 2^28.
  double time_exchange(int dimension, std::size_t face_bytes, double time_limit) const;
  // The same for the allreduce of one value; empty on one rank.
  std::optional<double> time_sum(double time_limit) const;
  // Replaces 1 to 64 `values` by their sums over all ranks, through the allreduce of the transport.
  void sum_over_ranks(std::span<double> values) const;

 private:
  friend struct Access;
  struct Implementation;
  std::shared_ptr<Implementation> implementation_;
};

}  // namespace invert::api
