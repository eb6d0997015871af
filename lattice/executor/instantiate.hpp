// Compiles kernels. A module lists its own in one source file, which invert_add_kernels (cmake/kernels.cmake) compiles
// once for each CPU instruction set and once with nvcc. In namespace invert:
//
//   INVERT_INSTANTIATE_KERNEL(Kernel);     for Context::run and Context::launch
//   INVERT_INSTANTIATE_UPDATE(Update);     for Context::run_update
//
// Read by nvcc: C++20 only.
#pragma once

#if defined(__CUDACC__)
#include "lattice/executor/cuda_loop.cuh"

#define INVERT_INSTANTIATE_KERNEL(...) \
  template void launch_cuda_kernel<__VA_ARGS__>(const CudaQueue&, const void*, const Launch&)
#define INVERT_INSTANTIATE_UPDATE(...) \
  template void launch_cuda_update<__VA_ARGS__>(const CudaQueue&, ControlTask, const void*)
#else
#include "lattice/executor/cpu_loop.hpp"

#define INVERT_INSTANTIATE_KERNEL(...) \
  template void run_cpu_chunk<InstructionSet::INVERT_INSTRUCTION_SET, __VA_ARGS__>(const void*, const Launch&, int, int)
#define INVERT_INSTANTIATE_UPDATE(...) static_assert(std::is_class_v<__VA_ARGS__>)
#endif
