// Compiles the dslash, which takes longer than any other module.
#include "dirac/wilson/dslash_kernel.hpp"
#include "lattice/executor/instantiate.hpp"

namespace invert {

INVERT_INSTANTIATE_KERNEL(WilsonDslashKernel);

}  // namespace invert
