#include "lattice/context.hpp"

#include <stdexcept>
#include <utility>

namespace invert {

Context::Context(std::shared_ptr<Executor> executor, const Communicator& ranks, const Decomposition& decomposition,
                 const ContextParameters& parameters)
    : executor_(std::move(executor)),
      grid_(ranks, decomposition.grid, decomposition.local, parameters.rank_order),
      partition_(decomposition.partition),
      allocator_(executor_->get_device(), parameters.is_estimating),
      transport_(parameters.is_estimating ? nullptr
                                          : make_transport(parameters.transport, grid_, executor_->get_device())),
      allreduce_(transport_ && ranks.size() > 1 ? transport_->make_allreduce() : nullptr) {}

Buffer Context::allocate_zeroed(std::size_t bytes, MemorySpace space) {
  Buffer buffer = allocate(bytes, space);
  clear(buffer.get(), bytes);
  return buffer;
}

void Context::clear(void* data, std::size_t bytes) const {
  if (!is_estimating() && bytes > 0) executor_->get_device().get_stream().clear(data, bytes);
}

void Context::copy(void* to, const void* from, std::size_t bytes) const {
  if (!is_estimating() && bytes > 0) executor_->get_device().get_stream().copy(to, from, bytes);
}

void Context::copy_sync(void* to, const void* from, std::size_t bytes) const {
  copy(to, from, bytes);
  synchronize();
}

void Context::launch(const KernelReference& kernel, const Launch& launch) const {
  if (is_estimating()) return;
  if (kernel.runs_control_task) return executor_->launch(kernel, launch);
  run_control_task(launch.control_task);
  Launch rest = launch;
  rest.control_task = {};
  if (launch.sites.count > 0 || launch.partials.sum_count > 0) executor_->launch(kernel, rest);
}

void Context::run_control_task(const ControlTask& task) const {
  if (!is_estimating() && !task.is_empty()) executor_->run_control_task(task);
}

void Context::advance_buffer_index(int& buffer_index) {
  if (captured_indices_) captured_indices_->try_emplace(&buffer_index, buffer_index);
  buffer_index ^= 1;
}

std::function<void()> Context::capture_graph(std::function<void()> work) {
  if (is_estimating()) return work;
  const CommStatistics earlier = std::exchange(statistics_, {});
  captured_indices_.emplace();
  std::function<void()> replay = executor_->get_device().capture_graph(std::move(work));
  const auto check_indices = [indices = std::exchange(captured_indices_, std::nullopt).value_or(BufferIndices{})] {
    for (const auto& [index, expected] : indices) {
      if (*index != expected)
        throw std::logic_error("a graph needs an even number of halo exchanges in and between its replays");
    }
  };
  check_indices();
  return [this, check_indices, replay = std::move(replay), captured = std::exchange(statistics_, earlier)] {
    check_indices();
    replay();
    statistics_.add(captured);
  };
}

CommStatistics Context::collect_and_reset_statistics() {
  if (is_estimating()) return {};
  const WaitTimes waits = executor_->collect_wait_times();
  statistics_.halo_wait_ns += waits.halo_ns;
  statistics_.iteration_sums.wait_ns += waits.sum_ns;
  const FaceWaits face_waits = transport_->collect_face_waits();
  for (int face = 0; face < kFaces; ++face) statistics_.halos[face].wait_ns += face_waits[face];
  return std::exchange(statistics_, {});
}

}  // namespace invert
