// Stubs of the GPU entry points for a build without CUDA.
#include <stdexcept>

#include "runtime/device.hpp"

namespace invert {

DeviceQueryResult query_devices() { return {0, "this build has no CUDA support; build again with nvcc on the PATH"}; }

std::unique_ptr<Device> make_gpu_device(int /*ordinal*/) { throw std::runtime_error(query_devices().error_message); }

void begin_profiler_range(const char* /*name*/) {}

void end_profiler_range() {}

}  // namespace invert
