// Compiles the kernels for arbitrary fields.
#include "lattice/blas_kernels.hpp"
#include "lattice/executor/instantiate.hpp"
#include "lattice/stencil/face_kernels.hpp"

namespace invert {

INVERT_INSTANTIATE_KERNEL(Convert<kWholePartSize>);
INVERT_INSTANTIATE_KERNEL(Convert<kGenericPartSize>);
INVERT_INSTANTIATE_KERNEL(Axpy<kWholePartSize>);
INVERT_INSTANTIATE_KERNEL(Axpy<kGenericPartSize>);
INVERT_INSTANTIATE_KERNEL(InnerProduct<kWholePartSize>);
INVERT_INSTANTIATE_KERNEL(InnerProduct<kGenericPartSize>);
INVERT_INSTANTIATE_KERNEL(UpdateVector<kWholePartSize>);
INVERT_INSTANTIATE_KERNEL(UpdateVector<kGenericPartSize>);
INVERT_INSTANTIATE_KERNEL(TransferSites<kWholePartSize>);
INVERT_INSTANTIATE_KERNEL(TransferSites<kGenericPartSize>);
INVERT_INSTANTIATE_KERNEL(FillGaussianNoise<kWholePartSize>);
INVERT_INSTANTIATE_KERNEL(FillGaussianNoise<kGenericPartSize>);
INVERT_INSTANTIATE_KERNEL(PackFaces<kWholePartSize>);
INVERT_INSTANTIATE_KERNEL(PackFaces<kGenericPartSize>);
INVERT_INSTANTIATE_KERNEL(CopyFaceWords);

}  // namespace invert
