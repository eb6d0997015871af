add_library(invert_dirac STATIC
  coarse/coarse_lattice.cpp coarse/coarse_matrix.cpp coarse/coarse_stencil.cpp coarse/galerkin.cpp coarse/transfer.cpp
  gauge/gauge_fixing.cpp gauge/link_smearing.cpp gauge/link_smearing_parameters.cpp
  gauge/gauge_field.cpp gauge/heatbath.cpp gauge/link_validation.cpp wilson/dslash.cpp wilson/even_odd_system.cpp
  wilson/full_operator.cpp wilson/parameters.cpp
  wilson/neumann_operator.cpp wilson/schur_operator.cpp wilson/wilson_matrix.cpp)
target_link_libraries(invert_dirac PUBLIC invert_lattice)
invert_add_kernels(invert_dirac coarse/kernels.cpp)
invert_add_kernels(invert_dirac gauge/gauge_fixing_kernels.cpp)
invert_add_kernels(invert_dirac gauge/kernels.cpp)
invert_add_kernels(invert_dirac gauge/link_smearing_kernels.cpp)
invert_add_kernels(invert_dirac wilson/kernels.cpp)
invert_add_kernels(invert_dirac wilson/dslash_kernels.cpp VNNI)
if(INVERT_WITH_CUDA)
  invert_add_cuda_source(invert_dirac wilson/fused_dslash.cu)
endif()
