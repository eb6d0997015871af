add_library(invert_lattice STATIC
  blas.cpp comm_benchmark.cpp context.cpp decomposition.cpp field.cpp lattice.cpp linear_operator.cpp reduction.cpp
  dense/block_matrices.cpp executor/cpu_executor.cpp executor/thread_team.cpp stencil/gather_table_builder.cpp
  stencil/schedule.cpp stencil/stencil.cpp)
target_link_libraries(invert_lattice PUBLIC invert_comms invert_kernel_settings)
invert_add_kernels(invert_lattice kernels.cpp)
invert_add_kernels(invert_lattice dense/kernels.cpp)

if(INVERT_WITH_CUDA)
  target_sources(invert_lattice PRIVATE executor/cuda_executor.cpp)
  invert_add_cuda_source(invert_lattice dense/cuda_kernels.cu)
  invert_add_cuda_source(invert_lattice executor/cuda_queue.cu)
else()
  target_sources(invert_lattice PRIVATE executor/without_cuda.cpp)
endif()
