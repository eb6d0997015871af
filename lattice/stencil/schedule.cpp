#include "lattice/stencil/schedule.hpp"

#include <numeric>
#include <utility>

namespace invert {

StencilSchedule::StencilSchedule(Context& context, const FaceBytes& rhs_bytes, int rhs_count,
                                 const StencilStages& stages)
    : context_(context), rhs_bytes_(rhs_bytes), rhs_count_(rhs_count), stages_(stages) {
  FaceBytes bytes = rhs_bytes;
  for (std::size_t& face_bytes : bytes) face_bytes *= rhs_count;
  // A channel has a send and a receive buffer, or two receive buffers.
  reservation_ = context.get_allocator().reserve(2 * std::reduce(bytes.begin(), bytes.end()), MemorySpace::kDevice);
  if (bytes == FaceBytes{} || context.is_estimating()) return;
  channel_ = context.get_transport().make_channel(bytes);
  if (!stages.copies) channel_->skip_host_copies();
}

bool StencilSchedule::is_capturable() const {
  const Allreduce* allreduce = context_.get_allreduce();
  return (!channel_ || channel_->is_capturable()) && (allreduce == nullptr || allreduce->is_capturable());
}

HaloViews StencilSchedule::make_views(const FaceBuffers& buffers) const {
  HaloViews views;
  for (int face = 0; face < kFaces; ++face) views[face] = {buffers[face], rhs_bytes_[face]};
  return views;
}

void StencilSchedule::run_kernels(const Kernels& kernels, const StencilSites& sites, Reduction* sums,
                                  const PendingReduction& pending) {
  const auto make_launch = [&](const SiteSet& set, const ControlTask& task, const TimerFlags& timing,
                               bool reads_halos) {
    return Launch{set,  rhs_count_, sums != nullptr ? sums->reserve_rows(set.count) : PartialSums{},
                  task, timing,     reads_halos};
  };
  const SiteSet interior = stages_.interior ? sites.interior : SiteSet{};
  const SiteSet boundary = stages_.boundary ? sites.boundary : SiteSet{};
  if (!channel_) {
    if (context_.get_allreduce() == nullptr)
      return context_.launch(kernels.kernel, make_launch(interior, pending.get_first_task(), {}, false));
    pending.finish();
    return context_.launch(kernels.kernel, make_launch(interior, {}, {}, false));
  }

  const Executor& executor = context_.get_executor();
  const bool timed = stages_.timers;
  kernels.send_buffers = make_views(channel_->get_send_buffer());
  if (kernels.fused_entry != nullptr && stages_.can_fuse() &&
      executor.can_fuse(*kernels.stencil, sites.pack_site_count, rhs_count_, channel_->get_device_part())) {
    ControlTask task = pending.get_device_task();
    if (pending.needs_host()) context_.run_control_task(std::exchange(task, {}));
    task.signals = start_transfers(pending).signals;
    kernels.halos = make_views(channel_->get_receive_buffer());
    const SiteSet all_sites{.count = kernels.stencil->geometry.get_half_volume(), .is_reversed = interior.is_reversed};
    kernels.fused_entry(*executor.get_cuda_queue(), kernels.pack.kernel, kernels.kernel.kernel,
                        make_launch(all_sites, task, {timed}, true));
    context_.get_statistics().iteration_sums.wait_ns += wait_for_transfers(pending);
    if (pending.needs_host()) context_.run_control_task(pending.get_last_task());
    return;
  }

  context_.launch(
      kernels.pack,
      {{stages_.pack ? sites.pack_site_count : 0}, rhs_count_, {}, pending.get_first_task(), {false, timed}});
  ControlTask transfers = start_transfers(pending);
  std::int64_t sum_ns = 0;
  if (!stages_.overlap) {
    context_.run_control_task(std::exchange(transfers, {}));
    sum_ns = wait_for_transfers(pending);
  }
  context_.launch(kernels.kernel, make_launch(interior, transfers, {timed, timed, std::exchange(sum_ns, 0)}, false));
  if (stages_.overlap) sum_ns = wait_for_transfers(pending);
  kernels.halos = make_views(channel_->get_receive_buffer());
  context_.launch(kernels.kernel, make_launch(boundary, pending.get_last_task(), {timed, false, sum_ns}, true));
}

ControlTask StencilSchedule::start_transfers(const PendingReduction& pending) {
  pending.start();
  if (!stages_.exchange) return {.peer_allreduce = pending.get_device_part()};
  channel_->start();
  context_.advance_buffer_index(buffer_index_);
  for (int face = 0; face < kFaces; ++face) {
    if (rhs_bytes_[face] > 0) context_.get_statistics().halos[face].add(rhs_bytes_[face] * rhs_count_);
  }
  return {.signals = channel_->get_device_part(), .peer_allreduce = pending.get_device_part()};
}

std::int64_t StencilSchedule::wait_for_transfers(const PendingReduction& pending) {
  if (stages_.exchange) channel_->wait();
  return pending.wait();
}

}  // namespace invert
