// Signals and allreduce among ranks with peer access, for the host and for kernels. Read by nvcc: C++20 only.
//
// Counters count arrivals and only increase. Data alternate between two slots: a rank writes epoch n + 2 only after it
// has received epoch n + 1 from its peer, which by then has finished reading epoch n.
#pragma once

#include <array>
#include <cstdint>

#include "comms/coord.hpp"
#include "runtime/portable.hpp"

#if defined(__CUDACC__)
#include <cuda/atomic>
#include <cuda/std/atomic>
#else
#include <atomic>
#endif

namespace invert {

#if defined(__CUDACC__)
namespace atomics = cuda::std;
#else
namespace atomics = std;
#endif

// Counts epochs in steps of kEpochStep. A counter occupies its own cache line, on a CPU and on a GPU.
//
// GPUs on PCIe have no atomic read-modify-write on each other's memory, nor on the host's. So a counter that another
// device reads has a single writer, which only stores to it.
class alignas(128) SignalCounter {
 public:
  static constexpr std::uint32_t kEpochStep = 1U << 28;

  // A release store. `device_scope` selects a much cheaper fence, and requires the reader to be on this GPU.
  INVERT_INLINE void set(std::uint32_t epoch, [[maybe_unused]] bool device_scope = false) {
#if defined(__CUDACC__)
    if (device_scope) return DeviceAtomic(count_).store(epoch * kEpochStep, atomics::memory_order_release);
#endif
    Atomic(count_).store(epoch * kEpochStep, atomics::memory_order_release);
  }

  // Whether the counter has reached `epoch`. It wraps, but is never more than two epochs from `epoch`.
  INVERT_INLINE bool test_epoch(std::uint32_t epoch) {
    return static_cast<std::int32_t>(Atomic(count_).load(atomics::memory_order_acquire) - epoch * kEpochStep) >= 0;
  }

#if defined(__CUDACC__)
  // For a counter in this GPU's memory. The increments of one epoch sum to kEpochStep.
  __device__ void add(std::uint32_t increment) {
    DeviceAtomic(count_).fetch_add(increment, atomics::memory_order_release);
  }

  // Likewise, but also releases earlier writes to other GPUs. Returns true for the last increment of an epoch.
  __device__ bool add_and_test_last(std::uint32_t increment) {
    return (Atomic(count_).fetch_add(increment, atomics::memory_order_acq_rel) + increment) % kEpochStep == 0;
  }
#endif

 private:
  using Atomic = atomics::atomic_ref<std::uint32_t>;  // of system scope
#if defined(__CUDACC__)
  using DeviceAtomic = cuda::atomic_ref<std::uint32_t, cuda::thread_scope_device>;
#endif

  std::uint32_t count_;
};

// Nanoseconds from the start of a wait to the arrival of each face.
using FaceWaits = std::array<std::int64_t, kFaces>;

// Pinned counters through which the host sends and receives a GPU's halos.
struct HostProxySignals {
  std::array<SignalCounter, kFaces> packed;
  std::array<SignalCounter, kFaces> arrived;
};

// The arrival counters of a halo channel. Faces that use another data path have none.
struct HaloSignals {
  // The exchange count before and after this exchange. It is in GPU memory, so that a graph can be replayed.
  const std::uint32_t* previous_epoch = nullptr;
  std::uint32_t* current_epoch = nullptr;
  std::array<SignalCounter*, kFaces> remote_counters{};  // set for the neighbour once its halo is written
  std::array<SignalCounter*, kFaces> local_counters{};
  SignalCounter* pack_counters = nullptr;  // one per face on this GPU; counts packing warps unless `is_single_device`
  HostProxySignals* host_proxy = nullptr;  // if set, all counters are this rank's, and the host forwards signals
  FaceWaits* waits = nullptr;
  int ranks_per_device = 1;       // the ranks on this GPU
  bool is_single_device = false;  // whether they include all neighbours
  bool covers_all_faces = false;  // whether the counters cover all faces of the channel

  INVERT_INLINE explicit operator bool() const { return previous_epoch != nullptr; }

  // `epochs` points to two words in GPU memory, which successive exchanges read and write alternately.
  HaloSignals select_epoch(std::uint32_t epoch, std::uint32_t* epochs) const {
    HaloSignals signals = *this;
    signals.previous_epoch = epochs + (epoch + 1) % 2;
    signals.current_epoch = epochs + epoch % 2;
    return signals;
  }
};

constexpr int kMaxAllreduceCount = 320;

struct AllreduceSlot {
  SignalCounter counter;
  std::array<double, kMaxAllreduceCount> values;
};

// An allreduce in which every rank stores its values to every other rank, and all sum them in rank order.
struct PeerAllreduce {
  std::uint32_t* epoch_counter = nullptr;
  AllreduceSlot* const* slots = nullptr;  // indexed by rank: two slots per sender
  int rank = 0;
  int ranks = 0;
  double* values = nullptr;
  int count = 0;
  bool is_single_device = false;

  INVERT_INLINE explicit operator bool() const { return epoch_counter != nullptr; }

  INVERT_INLINE AllreduceSlot& get_slot(int owner, int sender, std::uint32_t epoch) const {
    return slots[owner][2 * sender + epoch % 2];
  }

  INVERT_INLINE void put_values(int peer, std::uint32_t epoch) const {
    AllreduceSlot& slot = get_slot(peer, rank, epoch);
    for (int i = 0; i < count; ++i) slot.values[i] = values[i];
    slot.counter.set((epoch + 1) / 2, is_single_device);
  }

  INVERT_INLINE bool test_slot(int peer, std::uint32_t epoch) const {
    return get_slot(rank, peer, epoch).counter.test_epoch((epoch + 1) / 2);  // a slot is used every second epoch
  }

  INVERT_INLINE void reduce_slots(int i, std::uint32_t epoch) const {
    double sum = 0;
    for (int peer = 0; peer < ranks; ++peer) sum += get_slot(rank, peer, epoch).values[i];
    values[i] = sum;
  }
};

}  // namespace invert
