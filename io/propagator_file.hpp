// Reads twelve right-hand sides from an HDF5 dataset of shape (nt, nz, ny, nx, 4, 4, 3, 3): a propagator that invert
// has saved, or a LatticePropagator of QDP++.
#pragma once

#include <complex>
#include <functional>

#include "comms/communicator.hpp"
#include "lattice/geometry.hpp"

namespace invert {

// Receives this rank's sites of local time `t`, x fastest.
using TimeSliceWriter = std::function<void(int t, std::span<const std::complex<double>> values)>;

// Makes those reads of read_propagator() that a damaged file can crash or hang, and calls `on_open` after the metadata.
void probe_propagator(const std::string& path, const std::string& dataset, const Geometry& block,
                      const std::function<void()>& on_open);

// An empty `dataset` selects the only one. Returns the checksum of the values, as in a file of invert, where it is also
// verified. Collective; throws a CollectiveError, also if a value is not finite or all are zero.
std::uint64_t read_propagator(const std::string& path, const std::string& dataset, const Geometry& geometry,
                              const Communicator& ranks, const TimeSliceWriter& write_time_slice);

}  // namespace invert
