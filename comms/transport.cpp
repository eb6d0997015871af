// Validates the TransportOptions and selects the back end.
#include <stdexcept>
#include <utility>

#include "comms/mpi_library.hpp"
#include "comms/transports/backends.hpp"
#include "comms/transports/direct.hpp"
#include "comms/transports/interconnect_transport.hpp"

namespace invert {
namespace {

std::vector<InterconnectFactory*> list_interconnects(InterconnectKind kind, const Device& device) {
  std::vector<InterconnectFactory*> factories;
  const bool takes_fastest = kind == InterconnectKind::kFastest && device.is_gpu();
  if (takes_fastest || kind == InterconnectKind::kNccl) factories.push_back(make_nccl_interconnect);
  if (takes_fastest || kind == InterconnectKind::kNvshmem) factories.push_back(make_nvshmem_interconnect);
  return factories;
}

}  // namespace

std::unique_ptr<Transport> make_transport(const TransportOptions& options, const ProcessGrid& grid, Device& device) {
  grid.get_ranks().run_and_propagate_errors([&] {
    if (!options.gpu_buffers) return;
    if (!is_mpi_cuda_aware())
      throw std::runtime_error("`gpu_buffers` needs a CUDA-aware MPI, but this MPI reports no enabled CUDA support");
    if (!device.is_gpu()) throw std::runtime_error("`gpu_buffers` needs the cuda target");
  });
  switch (options.kind) {
    case TransportKind::kP2p:
      return make_p2p_transport(options, grid, device);
    case TransportKind::kRma:
      return make_rma_transport(options, grid, device);
    case TransportKind::kQmp:
      return make_qmp_transport(options, grid, device);
    case TransportKind::kDirect:
      return make_direct_transport(options, grid, device, list_interconnects(options.interconnect, device),
                                   get_probe_timeout(grid.get_ranks()));
    case TransportKind::kNccl:
      return make_interconnect_transport(make_nccl_interconnect, grid, device);
    case TransportKind::kNvshmem:
      return make_interconnect_transport(make_nvshmem_interconnect, grid, device);
  }
  std::unreachable();
}

}  // namespace invert
