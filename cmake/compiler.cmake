# Stops with one message if the C++ compiler lacks the parts of C++23 that the sources use.
if((CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13) OR
   (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19))
  message(FATAL_ERROR "invert needs C++23: GCC 16 (or 13 and later, or Clang 19 and later), but ${CMAKE_CXX_COMPILER} "
    "is version ${CMAKE_CXX_COMPILER_VERSION}. Delete ${CMAKE_BINARY_DIR}, and set CXX to a newer compiler.")
endif()
