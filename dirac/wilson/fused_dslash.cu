// Compiles the dslash together with its packing and its halo exchange, as one launch.
#include "dirac/wilson/dslash_kernel.hpp"
#include "lattice/executor/cuda_fused_stencil.cuh"

namespace invert {

template void launch_cuda_fused<PackHalos, WilsonDslashKernel>(const CudaQueue&, const void*, const void*,
                                                               const Launch&);

}  // namespace invert
