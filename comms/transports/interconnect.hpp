// A library that transfers device memory between any two ranks, in the order of a stream and without the host.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "comms/process_grid.hpp"
#include "runtime/device.hpp"

namespace invert {

// One step of an exchange, whose addresses are the same offsets into the same allocation on all ranks.
struct ShiftMessage {
  const std::byte* source;
  std::byte* destination;
  std::uint64_t* signal;  // zero before and after the exchange
  std::size_t bytes;
  std::optional<int> receiver;  // of this rank's `source`
  std::optional<int> sender;    // into this rank's `destination`
};

// All methods but abort() are collective. None calls MPI or uses the Device, so they can run on a thread with a
// timeout.
class Interconnect {
 public:
  virtual ~Interconnect() = default;

  virtual std::string describe_data_path() const = 0;
  virtual void connect() = 0;
  // Uninitialised memory of the same size on all ranks, which must be freed before the interconnect is destroyed.
  virtual Buffer allocate(std::size_t bytes) = 0;
  // Enqueues up to kFaces messages. Later work on `stream` may overwrite their sources and read their destinations. A
  // sender does not wait for its receiver, so consecutive exchanges need different destinations and signals.
  virtual void exchange(std::span<const ShiftMessage> messages, Stream& stream) = 0;
  // Enqueues a copy of the `count` values of each rank to its row of `table`, on all ranks.
  virtual void gather(double* table, const double* values, int count, Stream& stream) = 0;
  // Ends what is pending, also on another thread. Afterwards only destruction is allowed, and waits for no other rank.
  virtual void abort() = 0;
};

// Collective. Throws a CollectiveError with the reason if the library is unavailable.
using InterconnectFactory = std::shared_ptr<Interconnect>(const ProcessGrid&, Device&);
InterconnectFactory make_nccl_interconnect, make_nvshmem_interconnect;

}  // namespace invert
