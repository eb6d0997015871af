// Compiles the kernels of the gauge field.
#include "dirac/gauge/heatbath_kernel.hpp"
#include "lattice/executor/instantiate.hpp"

namespace invert {

INVERT_INSTANTIATE_KERNEL(FillGauge);
INVERT_INSTANTIATE_KERNEL(TransferLinks);
INVERT_INSTANTIATE_KERNEL(TransferGaugeFaces);
INVERT_INSTANTIATE_KERNEL(MeasureGauge);
INVERT_INSTANTIATE_KERNEL(StoreDslashLinks);
INVERT_INSTANTIATE_KERNEL(UpdateLinks);

}  // namespace invert
