// Compiles the kernels of gauge fixing.
#include "dirac/gauge/gauge_fixing_kernel.hpp"
#include "lattice/executor/instantiate.hpp"

namespace invert {

INVERT_INSTANTIATE_KERNEL(RelaxTransformation);
INVERT_INSTANTIATE_KERNEL(MeasureDivergence);
INVERT_INSTANTIATE_KERNEL(TransformLinks);

}  // namespace invert
