cmake_minimum_required(VERSION 4.4)
project(invert VERSION 0.5.0 DESCRIPTION "Wilson and clover propagators on GPUs and CPUs" LANGUAGES C CXX)

option(INVERT_CUDA "Build the CUDA target if nvcc is found" ON)
option(INVERT_AVX512 "Build the AVX-512 kernels on x86-64" ON)
option(INVERT_PYTHON "Build the Python package, which needs nanobind" OFF)
option(INVERT_TESTS "Build the tests" OFF)
option(INVERT_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The program, the C library and the Python module link the same archives.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/compiler.cmake)
include(cmake/cuda.cmake)
include(cmake/dependencies.cmake)

# A static QMP is seldom position-independent, and then cannot be part of a shared library.
set(can_link_shared ON)
if(QMP_FOUND)
  get_target_property(qmp_type QMP::qmp TYPE)
  string(COMPARE NOTEQUAL ${qmp_type} STATIC_LIBRARY can_link_shared)
endif()
option(INVERT_C_LIBRARY "Build the shared C library" ${can_link_shared})
message(STATUS "C library: ${INVERT_C_LIBRARY}")

add_library(invert_settings INTERFACE)
target_include_directories(invert_settings INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_options(invert_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers;-fno-semantic-interposition>")
if(INVERT_WERROR)
  target_compile_options(invert_settings INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-Werror> $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
endif()

include(cmake/kernels.cmake)

if(INVERT_TESTS)
  enable_testing()
endif()

# A directory includes only those before it.
foreach(directory runtime comms lattice dirac solver measure io api app)
  add_subdirectory(${directory})
endforeach()

if(INVERT_TESTS)
  add_subdirectory(tests)
endif()
include(cmake/install.cmake)
