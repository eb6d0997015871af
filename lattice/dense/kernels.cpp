// Compiles the dense kernels. cuda_kernels.cu has those that a GPU runs cooperatively.
#include "lattice/dense/copy_kernels.hpp"
#include "lattice/executor/instantiate.hpp"

#if !defined(__CUDACC__)
#include "lattice/dense/block_inverse.hpp"
#include "lattice/dense/cpu_block_product.hpp"
#endif

namespace invert {

INVERT_INSTANTIATE_KERNEL(CopyBlocks);
INVERT_INSTANTIATE_KERNEL(PackBlocks);
INVERT_INSTANTIATE_KERNEL(ExtractPivotColumns);
#if !defined(__CUDACC__)
INVERT_INSTANTIATE_KERNEL(BlockProduct);
INVERT_INSTANTIATE_KERNEL(InvertBlocks);
#endif

}  // namespace invert
