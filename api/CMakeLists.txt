add_library(invert_api STATIC
  context.cpp contractions.cpp gauge_field.cpp implementation.cpp memory_plan.cpp named_parameters.cpp propagator.cpp
  quark_fields.cpp solver.cpp spinor_field.cpp wilson_operator.cpp)
target_link_libraries(invert_api PUBLIC MPI::MPI_CXX PRIVATE invert_io invert_measure)

# The C library is shared, so that a client needs neither a C++ linker nor the dependencies. It exports only invert.h.
if(INVERT_C_LIBRARY)
  add_library(invert_c SHARED c_interface.cpp)
  target_link_libraries(invert_c PUBLIC MPI::MPI_C PRIVATE invert_api invert_io invert_measure)
  target_link_options(invert_c PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/c_interface.map)
  set_target_properties(invert_c PROPERTIES OUTPUT_NAME invert LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/c_interface.map
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

if(INVERT_PYTHON)
  add_subdirectory(python)
endif()
