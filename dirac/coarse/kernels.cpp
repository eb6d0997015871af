// Compiles the kernels of the coarse operators and their transfers.
#include "dirac/coarse/galerkin_kernels.hpp"
#include "lattice/executor/instantiate.hpp"

namespace invert {

INVERT_INSTANTIATE_KERNEL(ExpandCoarseMatrix);
INVERT_INSTANTIATE_KERNEL(SetCoarseTwist);
INVERT_INSTANTIATE_KERNEL(FillCoarseNoise);
INVERT_INSTANTIATE_KERNEL(FillSpinorNoise);
INVERT_INSTANTIATE_KERNEL(AssignSlots);
INVERT_INSTANTIATE_KERNEL(CopySpinorSlots);
INVERT_INSTANTIATE_KERNEL(CopyCoarseSlots);
INVERT_INSTANTIATE_KERNEL(PackBasis);
INVERT_INSTANTIATE_KERNEL(ApplyWilsonToBasis);

}  // namespace invert
