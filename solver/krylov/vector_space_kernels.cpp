// Compiles the kernels of a VectorSpace.
#include "solver/krylov/vector_space_kernels.hpp"

#include "lattice/executor/instantiate.hpp"

namespace invert {

INVERT_INSTANTIATE_KERNEL(FieldInnerProducts<kWholePartSize>);
INVERT_INSTANTIATE_KERNEL(FieldInnerProducts<kGenericPartSize>);
INVERT_INSTANTIATE_KERNEL(CombineFields<kWholePartSize>);
INVERT_INSTANTIATE_KERNEL(CombineFields<kGenericPartSize>);
INVERT_INSTANTIATE_KERNEL(BlockInnerProducts);
INVERT_INSTANTIATE_KERNEL(CombineBlocks);

}  // namespace invert
