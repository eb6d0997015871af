add_library(invert_app STATIC
  options/action_flags.cpp
  options/flag_table.cpp options/flags.cpp options/input_file.cpp options/options.cpp options/paths.cpp
  options/link_smearing_flags.cpp options/quda_flags.cpp options/self_test_flags.cpp options/solver_flags.cpp
  options/source_syntax.cpp options/values.cpp options/version.cpp
  report/console.cpp report/json_report.cpp report/profile.cpp report/progress.cpp report/report_file.cpp
  report/results.cpp report/self_test_text.cpp
  self_test/comparison.cpp self_test/reference_problem.cpp self_test/self_test.cpp self_test/transport_check.cpp
  workflow/ensemble.cpp workflow/gauge_loader.cpp workflow/hdf5_probe.cpp workflow/job.cpp workflow/pending_tasks.cpp
  workflow/preflight.cpp workflow/result_store.cpp workflow/run.cpp workflow/saved_gauge.cpp
  workflow/shutdown_policy.cpp workflow/task_group_runner.cpp workflow/task_record.cpp workflow/task_solver.cpp
  workflow/time_boundary.cpp)
# Nothing here is hot, and its libraries are slow to optimise.
target_compile_options(invert_app PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(invert_app
  PUBLIC invert_api invert_io
  PRIVATE invert_kernel_settings CLI11::CLI11 nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)

set(targets cpu)
set(back_ends "direct p2p rma")
if(INVERT_WITH_CUDA)
  string(APPEND targets " cuda")
endif()
if(QMP_FOUND)
  string(APPEND back_ends " qmp")
endif()
add_custom_target(build_info BYPRODUCTS build_info.hpp VERBATIM
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/build_info.hpp
    -DVERSION=${PROJECT_VERSION} -DTARGETS=${targets} -DBACK_ENDS=${back_ends}
    -P ${PROJECT_SOURCE_DIR}/cmake/build_info.cmake)
add_dependencies(invert_app build_info)
target_include_directories(invert_app PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(invert main.cpp)
target_link_libraries(invert PRIVATE invert_app)
