// The kernels behind a GPU's Device and Stream. Read by nvcc: C++20 only.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/cuda_stream.hpp"

namespace invert {

void launch_ordered_sum(cudaStream_t stream, const OrderedSum& sum);

// Stores `first_value` + i to words[i].
void launch_store_pattern(cudaStream_t stream, std::span<std::uint64_t> words, std::uint64_t first_value);

// Spins until `*signal`, in pinned memory, is nonzero. After about a second it stores 1 to `*timed_out` and exits.
void launch_wait_for_host(cudaStream_t stream, const volatile int* signal, int* timed_out);

}  // namespace invert
