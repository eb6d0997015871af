add_library(invert_solver STATIC
  benchmark.cpp defaults.cpp even_odd_solver.cpp method_selector.cpp time_slice_criterion.cpp krylov/bicgstab.cpp krylov/cg.cpp
  krylov/gcr.cpp krylov/gcr_cycle.cpp krylov/mixed_precision_solver.cpp krylov/reliable_updates.cpp krylov/spectrum.cpp
  krylov/vector_space.cpp multigrid/coarsening.cpp multigrid/cycle.cpp multigrid/levels.cpp multigrid/multigrid.cpp
  multigrid/multigrid_solver.cpp multigrid/plan.cpp multigrid/polynomial.cpp)
target_link_libraries(invert_solver PUBLIC invert_dirac PRIVATE Eigen3::Eigen)
invert_add_kernels(invert_solver kernels.cpp)
invert_add_kernels(invert_solver krylov/kernels.cpp)
invert_add_kernels(invert_solver krylov/vector_space_kernels.cpp)
