// The stub of the nvshmem interconnect for a build without NVSHMEM.
#include "comms/transports/interconnect.hpp"
#include "runtime/error.hpp"

namespace invert {

std::shared_ptr<Interconnect> make_nvshmem_interconnect(const ProcessGrid& /*grid*/, Device& /*device*/) {
  throw CollectiveError(
      "this build has no NVSHMEM. Run scripts/install_python_packages.sh nvidia-nvshmem-cu13, or set "
      "-DNVSHMEM_ROOT=<its prefix>, and build invert again with CUDA");
}

}  // namespace invert
