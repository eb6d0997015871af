// Compiles the kernels of the tests.
#include "lattice/executor/instantiate.hpp"
#include "tests/support/test_operator.hpp"

namespace invert {

INVERT_INSTANTIATE_KERNEL(test::TestOperatorKernel);

}  // namespace invert
