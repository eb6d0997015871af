// The one schedule of every halo exchange: pack, start, interior, wait, boundary. A pending reduction is finished along
// the way. If the GPU signals for itself and the kernel has kCanFuse, all of it is one launch.
#pragma once

#include "lattice/reduction.hpp"
#include "lattice/stencil/stages.hpp"
#include "lattice/stencil/stencil.hpp"

namespace invert {

class StencilSchedule {
 public:
  // Each face carries `rhs_count` halos of `rhs_bytes[face]` bytes. Collective, as is run().
  StencilSchedule(Context& context, const FaceBytes& rhs_bytes, int rhs_count,
                  const StencilStages& stages = {.timers = false});
  StencilSchedule(const StencilSchedule&) = delete;
  StencilSchedule& operator=(const StencilSchedule&) = delete;

  // Runs `pack`, with its member `send_buffers` set, and `kernel`, whose member `halos` is set for the boundary. The
  // sums of `kernel` are added to `sums`, if given. Neither kernel may depend on `pending`.
  template <class Pack, class Kernel>
  void run(Pack pack, Kernel kernel, const StencilSites& sites, Reduction* sums = nullptr,
           const PendingReduction& pending = {}) {
    // NOLINTNEXTLINE(misc-const-correctness): it is modified only for a kernel with kCanFuse
    Kernels kernels{KernelReference(pack), KernelReference(kernel), pack.send_buffers, kernel.halos};
    if constexpr (INVERT_WITH_CUDA && requires { Kernel::kCanFuse; }) {
      kernels.fused_entry = launch_cuda_fused<Pack, Kernel>;
      kernels.stencil = &kernel.stencil;
    }
    run_kernels(kernels, sites, sums, pending);
  }

  // Only runs `pack`, on `pack_site_count` sites, and waits. The halos are valid until the next exchange.
  template <class Pack>
  HaloViews exchange(Pack pack, int pack_site_count) {
    HaloViews halos;
    run_kernels({KernelReference(pack), KernelReference(pack), pack.send_buffers, halos}, {pack_site_count}, nullptr,
                {});
    return halos;
  }

  // Whether Context::capture_graph can capture run() with its reductions.
  bool is_capturable() const;

 private:
  struct Kernels {
    KernelReference pack;
    KernelReference kernel;
    HaloViews& send_buffers;
    HaloViews& halos;
    void (*fused_entry)(const CudaQueue&, const void*, const void*, const Launch&) = nullptr;
    const StencilView* stencil = nullptr;
  };

  void run_kernels(const Kernels& kernels, const StencilSites& sites, Reduction* sums, const PendingReduction& pending);
  HaloViews make_views(const FaceBuffers& buffers) const;
  // Returns the device parts of the transfers, which a kernel must run.
  ControlTask start_transfers(const PendingReduction& pending);
  // Returns the nanoseconds that the host spent on the allreduce.
  std::int64_t wait_for_transfers(const PendingReduction& pending);

  Context& context_;
  FaceBytes rhs_bytes_;
  int rhs_count_;
  StencilStages stages_;
  Buffer reservation_;                    // counts the buffers of the channel
  std::unique_ptr<HaloChannel> channel_;  // null if no face is exchanged
  int buffer_index_ = 0;
};

}  // namespace invert
