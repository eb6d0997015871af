// Compiles the kernels of the time-slice criterion.
#include "lattice/executor/instantiate.hpp"
#include "solver/time_slice_kernels.hpp"

namespace invert {

INVERT_INSTANTIATE_KERNEL(SumTimeSlices);
INVERT_INSTANTIATE_KERNEL(ScaleTimeSlices);

}  // namespace invert
