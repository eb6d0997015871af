// Compiles the kernels of link smearing.
#include "dirac/gauge/link_smearing_kernel.hpp"
#include "lattice/executor/instantiate.hpp"

namespace invert {

INVERT_INSTANTIATE_KERNEL(SmearLinks<LinkUpdate::kExponential>);
INVERT_INSTANTIATE_KERNEL(SmearLinks<LinkUpdate::kProjection>);

}  // namespace invert
