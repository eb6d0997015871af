// Sums over sites, in double precision and in a fixed order. One or more launches add to a Reduction. The host then
// reads it, or a PendingReduction finishes it on the device while later kernels run.
#pragma once

#include "lattice/context.hpp"

namespace invert {

class Reduction {
 public:
  // For launches that cover at most `site_count` sites in total, and of whose sums the first `sum_count` are needed.
  Reduction(Context& context, int site_count, int rhs_count, int sum_count = 1);

  Context& get_context() const { return context_; }
  // The rows to which a launch over `site_count` sites writes.
  PartialSums reserve_rows(int site_count);

  template <class Kernel>
  void add(const Kernel& kernel, int site_count) {
    context_.launch(KernelReference(kernel), {{site_count}, rhs_count_, reserve_rows(site_count)});
  }

  // Each of these three ends the reduction. Value rhs * sum_count + k is sum k of that right-hand side.
  std::vector<double> read_local_totals();
  std::vector<double> read_global_totals();  // collective
  // The task that stores this rank's totals in the buffer of the allreduce.
  ControlTask make_final_task();

 private:
  ControlTask make_task(double* totals);

  Context& context_;
  int rhs_count_;
  PartialSums next_;
  Buffer table_;
  Buffer totals_;
  Buffer host_totals_;
};

// A reduction whose launches are all enqueued, with the update that depends on it. It is finished in three stages,
// which a StencilSchedule distributes over its kernels. A default one does nothing in each.
class PendingReduction {
 public:
  PendingReduction() = default;
  explicit PendingReduction(Reduction& sums, const NormUpdate& update = {});

  // Stage 1: this task, then start().
  const ControlTask& get_first_task() const { return first_; }
  void start() const;
  // Stage 2: this part of a task, then wait(), which returns the nanoseconds that the host spent in the allreduce.
  PeerAllreduce get_device_part() const {
    return allreduce_ != nullptr ? allreduce_->get_device_part(first_.value_count) : PeerAllreduce{};
  }
  std::int64_t wait() const { return allreduce_ != nullptr ? allreduce_->wait() : 0; }
  // Stage 3.
  const ControlTask& get_last_task() const { return last_; }

  // Whether the allreduce happens between start() and wait() rather than in a kernel, so that stage 3 is a launch.
  bool needs_host() const { return allreduce_ != nullptr && !get_device_part(); }
  // All stages as one task or, if needs_host(), the first.
  ControlTask get_device_task() const;

  // All stages without overlap, with `update` in place of a NormUpdate (see Context::run_update).
  template <class Update>
  void finish(const Update& update) const {
    needs_host() ? context_->run_control_task(first_) : context_->run_update(get_device_task(), update);
    start();
    context_->get_statistics().iteration_sums.wait_ns += wait();
    if (needs_host()) context_->run_update(last_, update);
  }
  void finish() const;

 private:
  Context* context_ = nullptr;
  Allreduce* allreduce_ = nullptr;
  ControlTask first_;
  ControlTask last_;
};

}  // namespace invert
