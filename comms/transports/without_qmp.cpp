// The stub of the qmp transport for a build without QMP.
#include "comms/transports/backends.hpp"
#include "runtime/error.hpp"

namespace invert {

std::unique_ptr<Transport> make_qmp_transport(const TransportOptions& /*options*/, const ProcessGrid& /*grid*/,
                                              Device& /*device*/) {
  throw CollectiveError(
      "this build has no QMP. Install https://github.com/usqcd-software/qmp with its MPI support on, and "
      "build invert again with -DQMP_ROOT=<its prefix>");
}

}  // namespace invert
