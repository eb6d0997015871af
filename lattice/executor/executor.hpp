// Runs kernels on the CPU or on a GPU. The executors hold the only loops, launches and reductions over sites.
#pragma once

#include <functional>
#include <memory>

#include "lattice/executor/launch.hpp"
#include "lattice/stencil/gather_table_builder.hpp"
#include "runtime/device.hpp"

namespace invert {

// A kernel with its type erased. The kernel must outlive the reference.
struct KernelReference {
  template <class Kernel>
  explicit KernelReference(const Kernel& object)
      : kernel(&object), runs_control_task(requires { Kernel::kRunsControlTask; }) {
    using enum InstructionSet;
    cpu_entries[0] = run_cpu_chunk<kSimd128, Kernel>;
    if constexpr (INVERT_WITH_AVX2) cpu_entries[1] = run_cpu_chunk<kAvx2, Kernel>;
    if constexpr (INVERT_WITH_AVX512) {
      cpu_entries[2] = run_cpu_chunk<kAvx512, Kernel>;
      cpu_entries[3] = run_cpu_chunk < (requires { Kernel::kUsesIntegerProducts; }) ? kAvx512Vnni : kAvx512, Kernel > ;
    }
    if constexpr (INVERT_WITH_CUDA) cuda_entry = launch_cuda_kernel<Kernel>;
  }

  const void* kernel;
  bool runs_control_task;
  std::array<void (*)(const void*, const Launch&, int, int), 4> cpu_entries{};  // indexed by InstructionSet
  void (*cuda_entry)(const CudaQueue&, const void*, const Launch&) = nullptr;
};

class Executor {
 public:
  virtual ~Executor() = default;

  virtual Device& get_device() = 0;
  virtual std::string describe() const = 0;
  // The work item of a SIMD kernel in `precision`.
  virtual VectorShape get_item_shape(Precision precision) const = 0;
  // The sites of a launch are divided into this many contiguous chunks, each of which has this much cache.
  virtual int get_chunk_count() const = 0;
  virtual std::size_t get_cache_bytes() const = 0;
  // The rows of partial sums that a launch over `site_count` sites fills.
  virtual int get_partial_row_count(int site_count) const = 0;

  // Both are ordered on the device's stream.
  virtual void launch(const KernelReference& kernel, const Launch& launch) = 0;
  virtual void run_control_task(const ControlTask& task) = 0;
  // Calls `work`, which launches many short kernels. A CPU keeps one parallel region open meanwhile. Calls may nest.
  virtual void run_in_parallel_region(const std::function<void()>& work) { work(); }

  // For the CUDA entry points; null on a CPU.
  virtual const CudaQueue* get_cuda_queue() const { return nullptr; }
  // Whether packing, exchange and stencil can be one launch (cuda_fused_stencil.cuh).
  virtual bool can_fuse(const StencilView& /*stencil*/, int /*pack_site_count*/, int /*rhs_count*/,
                        const HaloSignals& /*signals*/) const {
    return false;
  }

  // Since the last call. Waits for the device.
  virtual WaitTimes collect_wait_times() = 0;
};

// The bytes in a SIMD vector, for each instruction set that both this build and this processor have; widest first.
// The layout of fields and halos depends on the width, so all ranks must use the same.
std::vector<int> list_vector_widths();

std::unique_ptr<Executor> make_cpu_executor(int vector_bytes);
std::unique_ptr<Executor> make_cuda_executor(int ordinal);

}  // namespace invert
