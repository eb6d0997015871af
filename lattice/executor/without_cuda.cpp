// In a build without CUDA, make_cuda_executor() throws.
#include "lattice/executor/executor.hpp"

namespace invert {

std::unique_ptr<Executor> make_cuda_executor(int /*ordinal*/) {
  throw std::runtime_error(query_devices().error_message);
}

}  // namespace invert
