// The choice of a transport, and of the assignment of ranks to the process grid.
#pragma once

#include <array>

namespace invert {

enum class RankOrder {
  kCompact,  // the ranks of a host form the block with the minimum surface
  kColumn,   // t runs fastest
  kRow,      // x runs fastest
};

enum class TransportKind { kP2p, kRma, kQmp, kDirect, kNccl, kNvshmem };

constexpr const char* to_string(TransportKind kind) {
  return std::array{"p2p", "rma", "qmp", "direct", "nccl", "nvshmem"}[static_cast<int>(kind)];
}

constexpr bool is_host_driven(TransportKind kind) {
  return kind == TransportKind::kP2p || kind == TransportKind::kRma || kind == TransportKind::kQmp;
}

// What kDirect uses between GPUs that cannot map each other's memory. MPI is the last resort of each choice.
enum class InterconnectKind { kMpi, kNccl, kNvshmem, kFastest };

struct TransportOptions {
  TransportKind kind = TransportKind::kDirect;
  bool gpu_buffers = false;         // pass device memory to a CUDA-aware MPI
  bool has_spare_core = false;      // a progress thread may drive MPI while the other threads compute
  bool force_system_scope = false;  // ranks that share a GPU signal as if each had its own; for tests
  InterconnectKind interconnect = InterconnectKind::kMpi;
};

}  // namespace invert
