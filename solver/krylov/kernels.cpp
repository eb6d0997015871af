// Compiles the kernels of the Krylov methods.
#include "lattice/executor/instantiate.hpp"
#include "solver/krylov/bicgstab_kernels.hpp"
#include "solver/krylov/cg_kernels.hpp"

namespace invert {

INVERT_INSTANTIATE_KERNEL(CgUpdateSolution<kWholePartSize>);
INVERT_INSTANTIATE_KERNEL(CgUpdateSolution<kGenericPartSize>);
INVERT_INSTANTIATE_KERNEL(BicgStart<kWholePartSize>);
INVERT_INSTANTIATE_KERNEL(BicgStart<kGenericPartSize>);
INVERT_INSTANTIATE_KERNEL(BicgHalfStep<kWholePartSize>);
INVERT_INSTANTIATE_KERNEL(BicgHalfStep<kGenericPartSize>);
INVERT_INSTANTIATE_KERNEL(BicgFullStep<kWholePartSize>);
INVERT_INSTANTIATE_KERNEL(BicgFullStep<kGenericPartSize>);
INVERT_INSTANTIATE_UPDATE(CgBlockUpdate);
INVERT_INSTANTIATE_UPDATE(BicgUpdate);

}  // namespace invert
