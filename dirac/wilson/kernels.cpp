// Compiles the kernels of the Wilson operator, other than the dslash.
#include "dirac/wilson/clover_kernels.hpp"
#include "dirac/wilson/pack_kernel.hpp"
#include "lattice/blas_kernels.hpp"
#include "lattice/executor/instantiate.hpp"

namespace invert {

INVERT_INSTANTIATE_KERNEL(PackHalos);
INVERT_INSTANTIATE_KERNEL(ComputeClover);
INVERT_INSTANTIATE_KERNEL(ConvertClover);
INVERT_INSTANTIATE_KERNEL(MultiplyInverseDiagonal);
INVERT_INSTANTIATE_KERNEL(CopyTimeSlice);
INVERT_INSTANTIATE_KERNEL(Convert<kSpinColours, Gamma5>);

}  // namespace invert
