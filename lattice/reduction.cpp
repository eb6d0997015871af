#include "lattice/reduction.hpp"

#include <fmt/format.h>

#include <utility>

#include "runtime/clock.hpp"

namespace invert {

static_assert(kMaxRhsCount * kMaxSumCount <= kMaxAllreduceCount);

Reduction::Reduction(Context& context, int site_count, int rhs_count, int sum_count)
    : context_(context),
      rhs_count_(rhs_count),
      // Each of up to four launches (two parities, interior and boundary) may start a row of its own.
      next_{.capacity = context.get_executor().get_partial_row_count(site_count) +
                        4 * context.get_executor().get_partial_row_count(1),
            .sum_count = sum_count},
      table_(context.allocate_zeroed(sizeof(double) * next_.capacity * rhs_count * sum_count)),
      totals_(context.allocate(sizeof(double) * rhs_count * sum_count)),
      host_totals_(context.allocate(sizeof(double) * rhs_count * sum_count, MemorySpace::kPinned)) {
  next_.data = get_data_as<double>(table_);
}

PartialSums Reduction::reserve_rows(int site_count) {
  const PartialSums rows = next_;
  next_.first_row += context_.get_executor().get_partial_row_count(site_count);
  if (next_.first_row > next_.capacity)
    throw std::logic_error(
        fmt::format("reduction buffer overflow: row_count {} exceeds capacity {}", next_.first_row, next_.capacity));
  return rows;
}

ControlTask Reduction::make_task(double* totals) {
  const int row_count = std::exchange(next_.first_row, 0);
  return {.partials = next_, .row_count = row_count, .value_count = rhs_count_ * next_.sum_count, .totals = totals};
}

ControlTask Reduction::make_final_task() {
  if (rhs_count_ * next_.sum_count > kMaxAllreduceCount)
    throw std::logic_error(fmt::format("allreduce overflow: {} values exceed the maximum {}",
                                       rhs_count_ * next_.sum_count, kMaxAllreduceCount));
  const Allreduce* allreduce = context_.get_allreduce();
  return make_task(allreduce != nullptr ? allreduce->get_values() : get_data_as<double>(totals_));
}

std::vector<double> Reduction::read_local_totals() {
  const ControlTask task = make_task(get_data_as<double>(host_totals_));
  if (context_.is_estimating()) return std::vector<double>(task.value_count);
  context_.run_control_task(task);
  context_.synchronize();
  return {task.totals, task.totals + task.value_count};
}

std::vector<double> Reduction::read_global_totals() {
  std::vector<double> totals = read_local_totals();
  if (context_.get_ranks().size() > 1) {
    const std::int64_t start = get_host_time_ns();
    context_.get_ranks().sum(totals);
    context_.get_statistics().blocking_sums.add(std::span(totals).size_bytes(), get_host_time_ns() - start);
  }
  return totals;
}

PendingReduction::PendingReduction(Reduction& sums, const NormUpdate& update)
    : context_(&sums.get_context()),
      allreduce_(context_->get_allreduce()),
      first_(sums.make_final_task()),
      last_{.partials = first_.partials, .totals = first_.totals} {
  (allreduce_ != nullptr ? last_ : first_).update = update;
}

void PendingReduction::start() const {
  if (allreduce_ == nullptr) return;
  allreduce_->start(first_.value_count);
  context_->get_statistics().iteration_sums.add(first_.value_count * sizeof(double));
}

ControlTask PendingReduction::get_device_task() const {
  ControlTask task = first_;
  task.peer_allreduce = get_device_part();
  if (task.peer_allreduce) task.update = last_.update;
  return task;
}

void PendingReduction::finish() const {
  if (context_ == nullptr) return;
  context_->run_control_task(get_device_task());
  start();
  context_->get_statistics().iteration_sums.wait_ns += wait();
  if (needs_host()) context_->run_control_task(last_);
}

}  // namespace invert
