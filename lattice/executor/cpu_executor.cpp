// The CPU executor, which selects an instruction set and divides each launch among the OpenMP threads.
#include <fmt/format.h>
#include <omp.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include <utility>

#include "lattice/executor/executor.hpp"
#include "lattice/executor/thread_team.hpp"
#include "runtime/clock.hpp"

namespace invert {
namespace {

struct SimdSupport {
  InstructionSet instruction_set;
  const char* name;
  int vector_bytes;
};

// Widest first.
std::vector<SimdSupport> query_simd_support() {
  using enum InstructionSet;
#if defined(__x86_64__)
  std::vector<SimdSupport> sets;
  if (INVERT_WITH_AVX512 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
    sets.push_back({__builtin_cpu_supports("avx512vnni") ? kAvx512Vnni : kAvx512, "AVX-512", 64});
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("f16c"))
    sets.push_back({kAvx2, "AVX2", 32});
  sets.push_back({kSimd128, "SSE2", 16});
  return sets;
#else
  return {{kSimd128, "128-bit SIMD", 16}};
#endif
}

// Far from a point source, the solution passes through float's subnormal range, where x86 arithmetic can be 100 times
// slower.
class FlushSubnormals {
#if defined(__x86_64__)
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | kFlushAndTreatAsZero); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushAndTreatAsZero = 0x8040;
  unsigned saved_ = _mm_getcsr();
#endif
};

class CpuExecutor final : public Executor {
 public:
  explicit CpuExecutor(const SimdSupport& simd) : simd_(simd) {}

  Device& get_device() override { return *device_; }
  std::string describe() const override {
    return fmt::format("{}, {} thread{}", simd_.name, get_chunk_count(), get_chunk_count() == 1 ? "" : "s");
  }
  VectorShape get_item_shape(Precision precision) const override {
    const int words = precision == Precision::kDouble ? 2 : 1;
    return {simd_.vector_bytes / (4 * words), words};
  }
  int get_chunk_count() const override { return team_.get_chunk_count(); }
  std::size_t get_cache_bytes() const override { return std::size_t{1} << 20; }
  int get_partial_row_count(int /*site_count*/) const override { return get_chunk_count(); }

  void launch(const KernelReference& kernel, const Launch& launch) override {
    if (launch.timing.ends_idling) waits_.add_idle_time(get_host_time_ns() - busy_until_ns_, launch.timing.host_sum_ns);
    run_control_task(launch.control_task);
    const auto run_chunk = [&](int chunk) {
      [[maybe_unused]] const FlushSubnormals flush;
      kernel.cpu_entries[std::to_underlying(simd_.instruction_set)](kernel.kernel, launch, chunk, get_chunk_count());
    };
    team_.run(std::cref(run_chunk));
    if (launch.timing.begins_idling) busy_until_ns_ = get_host_time_ns();
  }

  void run_control_task(const ControlTask& task) override {
    for (int value = 0; value < task.value_count; ++value) {
      task.totals[value] = 0;
      for (int row = 0; row < task.row_count; ++row) task.totals[value] += task.partials(value, row);
    }
    for (int rhs = 0; rhs < task.update.rhs_count; ++rhs) task.update(rhs, task.totals + rhs * task.partials.sum_count);
  }

  void run_in_parallel_region(const std::function<void()>& work) override { team_.run_in_parallel_region(work); }

  WaitTimes collect_wait_times() override { return std::exchange(waits_, {}); }

 private:
  ThreadTeam team_{omp_get_max_threads()};
  std::unique_ptr<Device> device_ = make_host_device();
  SimdSupport simd_;
  std::int64_t busy_until_ns_ = 0;
  WaitTimes waits_;
};

}  // namespace

void throw_not_instantiated(int value) {
  throw std::logic_error(
      fmt::format("the kernel is not instantiated for the precision, link reals or part size {}", value));
}

std::vector<int> list_vector_widths() {
  std::vector<int> widths;
  for (const SimdSupport& simd : query_simd_support()) widths.push_back(simd.vector_bytes);
  return widths;
}

std::unique_ptr<Executor> make_cpu_executor(int vector_bytes) {
  for (const SimdSupport& simd : query_simd_support()) {
    if (simd.vector_bytes == vector_bytes) return std::make_unique<CpuExecutor>(simd);
  }
  throw std::logic_error(fmt::format("this processor has no {}-byte vectors", vector_bytes));
}

}  // namespace invert
