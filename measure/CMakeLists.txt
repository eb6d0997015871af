add_library(invert_measure STATIC
  correlators.cpp covariant_shift.cpp field_algebra.cpp gaussian_smearing.cpp hadron_correlators.cpp
  momentum_projection.cpp operator_application.cpp propagator_solver.cpp results.cpp source.cpp source_field.cpp
  spin_matrix.cpp time_slice_propagator.cpp)
target_link_libraries(invert_measure PUBLIC invert_solver)
invert_add_kernels(invert_measure kernels.cpp)
