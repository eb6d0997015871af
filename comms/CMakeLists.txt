add_library(invert_comms STATIC
  communicator.cpp cpu_affinity.cpp mpi_library.cpp mpi_session.cpp process_grid.cpp profiler_range.cpp transport.cpp
  transports/cpu_channel.cpp transports/direct.cpp transports/direct_allreduce.cpp transports/gpu_channels.cpp
  transports/interconnect_probe.cpp transports/interconnect_transport.cpp
  transports/p2p.cpp transports/peer_memory.cpp transports/progress_thread.cpp transports/rma.cpp
  transports/staged.cpp transports/sum_order.cpp transports/window.cpp)
target_link_libraries(invert_comms PUBLIC invert_runtime MPI::MPI_CXX PRIVATE PkgConfig::hwloc ${CMAKE_DL_LIBS})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(transports/gpu_channels.cpp PROPERTIES COMPILE_OPTIONS -mprfchw)
endif()

if(QMP_FOUND)
  target_sources(invert_comms PRIVATE transports/qmp.cpp)
  target_link_libraries(invert_comms PRIVATE QMP::qmp)
else()
  target_sources(invert_comms PRIVATE transports/without_qmp.cpp)
endif()

# These two are loaded at run time, so they need only their headers and the directory of the library.
foreach(library NCCL NVSHMEM)
  string(TOLOWER ${library} name)
  if(NOT ${library}_FOUND)
    target_sources(invert_comms PRIVATE transports/without_${name}.cpp)
    continue()
  endif()
  cmake_path(GET ${library}_LIBRARY PARENT_PATH directory)
  target_sources(invert_comms PRIVATE transports/${name}.cpp)
  target_include_directories(invert_comms SYSTEM PRIVATE ${${library}_INCLUDE_DIR})
  set_source_files_properties(transports/${name}.cpp PROPERTIES
    COMPILE_DEFINITIONS INVERT_${library}_DIRECTORY="${directory}")
endforeach()
