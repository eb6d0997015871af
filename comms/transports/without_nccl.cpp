// The stub of the nccl interconnect for a build without NCCL.
#include "comms/transports/interconnect.hpp"
#include "runtime/error.hpp"

namespace invert {

std::shared_ptr<Interconnect> make_nccl_interconnect(const ProcessGrid& /*grid*/, Device& /*device*/) {
  throw CollectiveError(
      "this build has no NCCL. Run scripts/install_python_packages.sh nvidia-nccl-cu13, or set -DNCCL_ROOT=<its "
      "prefix>, and build invert again with CUDA");
}

}  // namespace invert
