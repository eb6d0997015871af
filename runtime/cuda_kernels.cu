// Each kernel runs as a single block.
#include "runtime/cuda_kernels.hpp"

namespace invert {
namespace {

__global__ void store_pattern(std::uint64_t* words, std::size_t count, std::uint64_t first_value) {
  for (std::size_t i = threadIdx.x; i < count; i += blockDim.x) words[i] = first_value + i;
}

__global__ void wait_for_host(const volatile int* signal, int* timed_out) {
  constexpr long long kTimeoutCycles = 2'000'000'000;
  const long long start = clock64();
  while (*signal == 0 && clock64() - start < kTimeoutCycles) __nanosleep(1000);
  *timed_out = *signal == 0 ? 1 : 0;
}

__global__ void add_ordered_rows(OrderedSum sum) {
  for (int column = threadIdx.x; column < sum.column_count; column += blockDim.x) sum(column);
}

}  // namespace

void launch_ordered_sum(cudaStream_t stream, const OrderedSum& sum) {
  add_ordered_rows<<<1, 64, 0, stream>>>(sum);
  check_cuda(cudaGetLastError(), "launch a kernel");
}

void launch_store_pattern(cudaStream_t stream, std::span<std::uint64_t> words, std::uint64_t first_value) {
  store_pattern<<<1, 128, 0, stream>>>(words.data(), words.size(), first_value);
  check_cuda(cudaGetLastError(), "launch a kernel");
}

void launch_wait_for_host(cudaStream_t stream, const volatile int* signal, int* timed_out) {
  wait_for_host<<<1, 1, 0, stream>>>(signal, timed_out);
  check_cuda(cudaGetLastError(), "launch a kernel");
}

}  // namespace invert
