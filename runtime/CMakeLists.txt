add_library(invert_runtime STATIC allocator.cpp host_device.cpp host_memory.cpp)
target_link_libraries(invert_runtime PUBLIC invert_settings OpenMP::OpenMP_CXX fmt::fmt PRIVATE ${CMAKE_DL_LIBS})

if(INVERT_WITH_CUDA)
  target_sources(invert_runtime PRIVATE cuda_device.cpp)
  invert_add_cuda_source(invert_runtime cuda_kernels.cu)
  # The static runtime opens the driver only when asked, so the program also starts where there is none.
  target_link_libraries(invert_runtime PUBLIC CUDA::cudart_static)
else()
  target_sources(invert_runtime PRIVATE without_cuda.cpp)
endif()
