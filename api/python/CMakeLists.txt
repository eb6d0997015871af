# The Python package. It is assembled in python/ of the build directory, which can be put on PYTHONPATH. A wheel
# installs the component `python`.
if(NOT SKBUILD AND NOT Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/build/venv/bin/python)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/build/venv/bin/python)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind 3.1 CONFIG REQUIRED)

nanobind_add_module(invert_python NB_STATIC NB_SUPPRESS_WARNINGS array_view.cpp fields.cpp module.cpp ranks.cpp
  results.cpp solver.cpp)
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(invert_python PRIVATE invert_api invert_io invert_measure)
# The symbols of the archives, among them the CUDA runtime, must not bind to those of other extension modules.
target_link_options(invert_python PRIVATE LINKER:--exclude-libs,ALL)
target_compile_definitions(invert_python PRIVATE INVERT_PACKAGE_VERSION="${PROJECT_VERSION}")

set(package_directory ${PROJECT_BINARY_DIR}/python/invert)
set_target_properties(invert_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package_directory}
  INSTALL_RPATH_USE_LINK_PATH ON)
file(GLOB modules CONFIGURE_DEPENDS invert/*.py invert/*.pyi invert/py.typed)
file(MAKE_DIRECTORY ${package_directory})
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package_directory}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS invert_python DESTINATION invert COMPONENT python)
endif()

# A process of their own, since one that has initialised MPI cannot call mpirun. Each rank runs all tests.
if(INVERT_TESTS)
  set(pytest ${Python_EXECUTABLE} -B -m pytest -q --confcutdir=tests/python/bindings tests/python/bindings)
  add_test(NAME PythonBindings/Ranks1 COMMAND ${pytest} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  add_test(NAME PythonBindings/Ranks4 COMMAND ${PROJECT_BINARY_DIR}/test_mpirun -n 4 ${pytest}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(PythonBindings/Ranks1 PythonBindings/Ranks4 PROPERTIES TIMEOUT 600
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;OMP_NUM_THREADS=1;OPENBLAS_NUM_THREADS=1")
endif()
