find_package(GTest REQUIRED CONFIG)
include(GoogleTest)
configure_file(support/test_mpirun.sh.in ${PROJECT_BINARY_DIR}/test_mpirun @ONLY)
configure_file(support/two_hosts.sh ${PROJECT_BINARY_DIR}/two_hosts COPYONLY)

# Tests of the library, which run under MPI.
add_executable(library_tests
  support/main.cpp support/reference.cpp support/reference_correlators.cpp support/lattice_fixture.cpp
  actions_test.cpp gauge_fixing_test.cpp
  allocator_test.cpp api_test.cpp bicgstab_test.cpp blas_test.cpp coarse_test.cpp dense_test.cpp gauge_test.cpp
  link_smearing_test.cpp support/reference_link_smearing.cpp
  gcr_test.cpp geometry_test.cpp multigrid_test.cpp
  operator_test.cpp propagator_test.cpp property_test.cpp
  peer_memory_test.cpp ranks_test.cpp solver_test.cpp thread_team_test.cpp transport_test.cpp)
target_link_libraries(library_tests PRIVATE invert_measure invert_io invert_api Eigen3::Eigen GTest::gmock)

invert_add_kernels(library_tests support/test_kernels.cpp)

# Tests of the program, which launch it themselves.
add_executable(program_tests
  support/gauge_writers.cpp support/program.cpp
  actions_program_test.cpp gauge_fixing_program_test.cpp
  analysis_test.cpp backends_test.cpp cluster_test.cpp data_safety_test.cpp momentum_test.cpp multigrid_program_test.cpp
  gauge_file_test.cpp gauge_formats_test.cpp options_test.cpp production_test.cpp
  link_smearing_program_test.cpp program_test.cpp samples_test.cpp scaling_test.cpp self_test_test.cpp)
target_link_libraries(program_tests PRIVATE
  invert_app invert_io invert_comms invert_runtime nlohmann_json::nlohmann_json ZLIB::ZLIB GTest::gmock GTest::gtest_main)
target_compile_definitions(program_tests PRIVATE INVERT_SOURCE="${PROJECT_SOURCE_DIR}")
add_dependencies(program_tests invert)

foreach(tests library_tests program_tests)
  target_compile_options(${tests} PRIVATE $<$<CONFIG:Release>:-O1>)
  target_compile_definitions(${tests} PRIVATE INVERT_HAS_QMP=$<BOOL:${QMP_FOUND}>)
endforeach()

gtest_discover_tests(library_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
  PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
gtest_discover_tests(program_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER -*KilledRank*
  PROPERTIES TIMEOUT 300)
# These look for shared memory and kernels that are left on the whole machine.
gtest_discover_tests(program_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER *KilledRank*
  PROPERTIES TIMEOUT 300 RUN_SERIAL ON)

foreach(ranks 2 3 4)
  foreach(setting cpu_direct cpu_p2p cpu_rma cpu_qmp simd16_p2p_spare simd16_rma_spare
                  cuda_direct cuda_direct_system cuda_p2p cuda_rma cuda_qmp cuda_p2p_gdr cuda_rma_gdr cuda_qmp_gdr)
    add_test(NAME Ranks${ranks}/${setting}
      COMMAND ${PROJECT_BINARY_DIR}/test_mpirun -n ${ranks} $<TARGET_FILE:library_tests> --gtest_filter=*/${setting})
    set_tests_properties(Ranks${ranks}/${setting} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
  endforeach()
endforeach()

# Tests of the scripts and of the CMake configuration.
add_test(NAME Python COMMAND ${PROJECT_SOURCE_DIR}/build/venv/bin/python -B -m pytest -q -rs -p no:cacheprovider tests/python
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(Python PROPERTIES ENVIRONMENT INVERT_PROGRAM=$<TARGET_FILE:invert> TIMEOUT 900 COST 1000)

# libFuzzer comes with Clang. Elsewhere the harness is only compiled.
add_library(gauge_file_harness OBJECT fuzz/gauge_file_fuzzer.cpp)
target_link_libraries(gauge_file_harness PUBLIC invert_io)
if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  add_executable(gauge_file_fuzzer)
  target_link_libraries(gauge_file_fuzzer PRIVATE gauge_file_harness)
  target_link_options(gauge_file_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
