// The files of --save-gauge. None is ever replaced; an existing one is accepted if it holds the same links.
#pragma once

#include "app/workflow/ensemble.hpp"
#include "app/workflow/hdf5_probe.hpp"
#include "io/gauge/format.hpp"

namespace invert {

// Reads the existing file at `configuration.save_path`. Throws unless invert wrote it for this lattice and, for a
// generated field, with the same parameters.
GaugeHeader read_saved_header(const Configuration& configuration, const Coord& lattice, Hdf5Probe& probe);

// Returns false if an identical file exists. Collective; throws a CollectiveError if another one does.
bool save_gauge(const Configuration& configuration, const api::GaugeField& gauge, const LoadedGauge& loaded,
                Hdf5Probe& probe, const Communicator& ranks);

}  // namespace invert
