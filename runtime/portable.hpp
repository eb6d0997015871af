// The annotations that let one source compile for the host and for a GPU. Read by nvcc: C++20 only.
#pragma once

#if defined(__CUDACC__)
#define INVERT_INLINE __host__ __device__ __forceinline__
#define INVERT_INLINE_LAMBDA
#else
#define INVERT_INLINE inline __attribute__((always_inline))
#define INVERT_INLINE_LAMBDA __attribute__((always_inline))
#endif

// Full unrolling turns array indices into constants, which keeps small arrays in registers.
#if defined(__CUDA_ARCH__)
#define INVERT_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define INVERT_UNROLL
#else
#define INVERT_UNROLL _Pragma("GCC unroll 64")
#endif

#if defined(__CUDACC__)
#define INVERT_KEEP_LOOP
#else
#define INVERT_KEEP_LOOP _Pragma("GCC unroll 1")
#endif

// Keeps g++ from interleaving the code before and after it, where both together would not fit the registers.
#if defined(__CUDACC__)
#define INVERT_SCHEDULING_BARRIER static_cast<void>(0)
#else
#define INVERT_SCHEDULING_BARRIER asm volatile("")
#endif
