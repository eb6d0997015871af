// For code that calls CUDA itself: error checking, the handle of a Stream, and memory. Read by nvcc: C++20 only.
#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

#include "runtime/device.hpp"

namespace invert {

inline void check_cuda(cudaError_t status, const char* action) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("CUDA could not ") + action + ": " + cudaGetErrorString(status));
}

// `stream` must belong to a GPU.
cudaStream_t get_cuda_handle(Stream& stream);

// On the GPU that this thread has selected.
Buffer allocate_gpu_memory(std::size_t bytes);

}  // namespace invert
