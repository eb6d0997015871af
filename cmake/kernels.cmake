# invert_add_kernels(TARGET SOURCE [VNNI]) compiles the kernels that SOURCE instantiates into TARGET: once for each CPU
# instruction set, and once with nvcc. VNNI adds the variant for a kernel with kUsesIntegerProducts.
set(INVERT_WITH_AVX2 OFF)
set(INVERT_WITH_AVX512 OFF)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(INVERT_WITH_AVX2 ON)
  set(INVERT_WITH_AVX512 ${INVERT_AVX512})
endif()

add_library(invert_kernel_settings INTERFACE)
target_include_directories(invert_kernel_settings SYSTEM INTERFACE $<BUILD_INTERFACE:${RANDOM123_INCLUDE_DIR}>)
target_compile_definitions(invert_kernel_settings INTERFACE R123_USE_SSE=0 INVERT_WITH_CUDA=$<BOOL:${INVERT_WITH_CUDA}>
  INVERT_WITH_AVX2=$<BOOL:${INVERT_WITH_AVX2}> INVERT_WITH_AVX512=$<BOOL:${INVERT_WITH_AVX512}>)
target_link_libraries(invert_kernel_settings INTERFACE invert_settings)

function(invert_add_objects target name source)
  add_library(${name} OBJECT ${source})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(${name} PRIVATE invert_kernel_settings)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

# The further arguments are the flags of `instruction_set`. Kernels rely on inlining, so every build type optimises them.
function(invert_add_cpu_kernels target source instruction_set)
  string(MAKE_C_IDENTIFIER ${target}_${source}_${instruction_set} name)
  invert_add_objects(${target} ${name} ${source})
  target_compile_definitions(${name} PRIVATE INVERT_INSTRUCTION_SET=${instruction_set})
  target_compile_options(${name} PRIVATE -O2 -ffp-contract=fast -fno-math-errno -Wno-psabi ${ARGN})
  # Keeps g++ from moving arithmetic away from its operands and from turning spinors into blocks of memory.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(${name} PRIVATE -fno-tree-sink -fno-code-hoisting -fno-tree-vectorize
      -fno-tree-loop-distribute-patterns --param=sra-max-scalarization-size-Ospeed=2048)
    # Allocating registers per loop spills whole spinors around the loops of a gather.
    target_compile_options(${name} PRIVATE -fira-region=one)
    # Interleaving a face's loads and products before registers are assigned saves a tenth of the dslash.
    target_compile_options(${name} PRIVATE "$<$<NOT:$<CONFIG:Sanitize>>:-fschedule-insns;-fsched-pressure>")
  endif()
  # These checks would keep every temporary of an inlined kernel in memory, and multiply the time to compile it.
  target_compile_options(${name} PRIVATE "$<$<CONFIG:Sanitize>:-fno-sanitize-address-use-after-scope;\
-fno-sanitize=null,alignment,pointer-overflow,object-size,vptr>")
endfunction()

function(invert_add_cuda_source target source)
  cmake_path(GET source FILENAME name)
  string(MAKE_C_IDENTIFIER ${target}_${name} name)
  invert_add_objects(${target} ${name} ${source})
  target_compile_options(${name} PRIVATE --expt-relaxed-constexpr --ftz=true)
endfunction()

function(invert_add_kernels target source)
  set(avx512 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma -mf16c -mprfchw)
  invert_add_cpu_kernels(${target} ${source} kSimd128)
  if(INVERT_WITH_AVX2)
    invert_add_cpu_kernels(${target} ${source} kAvx2 -mavx2 -mfma -mf16c)
  endif()
  if(INVERT_WITH_AVX512)
    invert_add_cpu_kernels(${target} ${source} kAvx512 ${avx512})
    if(VNNI IN_LIST ARGN)
      invert_add_cpu_kernels(${target} ${source} kAvx512Vnni ${avx512} -mavx512vnni)
    endif()
  endif()
  if(INVERT_WITH_CUDA)
    string(MAKE_C_IDENTIFIER ${source} wrapper)
    file(CONFIGURE OUTPUT ${wrapper}.cu CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/${source}\"\n")
    invert_add_cuda_source(${target} ${CMAKE_CURRENT_BINARY_DIR}/${wrapper}.cu)
  endif()
endfunction()
