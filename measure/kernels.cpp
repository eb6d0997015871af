// Compiles the kernels of sources, field algebra, smearing, shifts and contractions.
#include "lattice/executor/instantiate.hpp"
#include "measure/contraction_kernels.hpp"
#include "measure/hadron_kernels.hpp"
#include "measure/noise_kernels.hpp"
#include "measure/shift_kernels.hpp"
#include "measure/smearing_kernels.hpp"
#include "measure/source_kernels.hpp"

namespace invert {

INVERT_INSTANTIATE_KERNEL(SetSliceSource);
INVERT_INSTANTIATE_KERNEL(TransferSlice);
INVERT_INSTANTIATE_KERNEL(ExportSlice);
INVERT_INSTANTIATE_KERNEL(ImportSlice);
INVERT_INSTANTIATE_KERNEL(StoreSliceLinks);
INVERT_INSTANTIATE_KERNEL(SmearSlice);
INVERT_INSTANTIATE_KERNEL(ContractMesons);
INVERT_INSTANTIATE_KERNEL(ContractNucleon);
INVERT_INSTANTIATE_KERNEL(ProjectMomenta);
INVERT_INSTANTIATE_KERNEL(TransferSpinorArray);
INVERT_INSTANTIATE_KERNEL(MultiplySpinMatrices);
INVERT_INSTANTIATE_KERNEL(MultiplyPlaneWave);
INVERT_INSTANTIATE_KERNEL(FillSliceNoise);
INVERT_INSTANTIATE_KERNEL(DiluteSlice);
INVERT_INSTANTIATE_KERNEL(PackShiftedFace);
INVERT_INSTANTIATE_KERNEL(ShiftSpinors);
INVERT_INSTANTIATE_KERNEL(ContractBilinear);
INVERT_INSTANTIATE_KERNEL(DifferentiateBaryon);

}  // namespace invert
