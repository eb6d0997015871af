// MPI profiling is enabled only for the lifetime of a ProfilerRange.
#include "comms/profiler_range.hpp"

#include <mpi.h>

#include "runtime/device.hpp"

namespace invert {

ProfilerRange::ProfilerRange() {
  MPI_Pcontrol(1);
  begin_profiler_range("solve");
}

ProfilerRange::~ProfilerRange() {
  end_profiler_range();
  MPI_Pcontrol(0);
}

}  // namespace invert
