#include "lattice/comm_benchmark.hpp"

#include <algorithm>
#include <limits>

#include "lattice/stencil/face_kernels.hpp"
#include "lattice/stencil/schedule.hpp"
#include "runtime/clock.hpp"

namespace invert {
namespace {

constexpr std::size_t kWordBytes = sizeof(std::uint64_t);
constexpr std::size_t kMaxMessageBytes = std::size_t{2} << 20;
constexpr double kNoTimeLimit = std::numeric_limits<double>::infinity();

// The median over several batches of the seconds per call of `operation`.
double time_operation(Context& context, bool is_capturable, double time_limit, const std::function<void()>& operation) {
  constexpr int kBatchSize = 20;
  constexpr std::size_t kBatchCount = 11;
  std::function<void()> run_batch = [&] {
    for (int i = 0; i < kBatchSize; ++i) operation();
  };
  if (is_capturable) run_batch = context.capture_graph(run_batch);
  std::vector<double> times;
  double total_seconds = 0;
  while (times.size() < kBatchCount && total_seconds <= time_limit) {
    context.get_ranks().barrier();
    const std::int64_t start = get_host_time_ns();
    run_batch();
    context.synchronize();
    total_seconds += times.emplace_back(context.get_ranks().max(get_seconds_since(start)));
  }
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2] / kBatchSize;
}

}  // namespace

double time_exchange(Context& context, int mu, std::size_t bytes, double time_limit) {
  FaceBytes sizes{};
  sizes[get_forward_face(mu)] = sizes[get_backward_face(mu)] = bytes;
  StencilSchedule schedule(context, sizes, 1);
  const Buffer storage = context.allocate_zeroed(2 * bytes);
  const auto word_count = static_cast<int>(bytes / kWordBytes);
  const int block_words = context.is_gpu() ? 1 : std::min(word_count, 512);
  const CopyFaceWords copy{get_data_as<std::uint64_t>(storage), get_forward_face(mu), word_count / block_words,
                           block_words};
  const StencilSites sites{.pack_site_count = 2 * copy.block_count, .boundary = {2 * copy.block_count}};
  return time_operation(context, schedule.is_capturable(), time_limit, [&] { schedule.run(copy, copy, sites); });
}

double time_allreduce(Context& context, int value_count, double time_limit) {
  Reduction sums(context, 1, value_count);
  return time_operation(context, context.get_allreduce()->is_capturable(), time_limit,
                        [&] { PendingReduction(sums).finish(); });
}

CommBenchmarkResult benchmark_transport(Context& context) {
  int mu = kTime;
  while (mu > 0 && context.get_grid().get_shape()[mu] == 1) --mu;
  CommBenchmarkResult result;
  for (std::size_t bytes = kWordBytes; bytes <= kMaxMessageBytes; bytes *= 2)
    result.exchanges.push_back({bytes, time_exchange(context, mu, bytes, kNoTimeLimit)});
  if (context.get_allreduce() == nullptr) return result;
  for (const int value_count : {1, 12, kMaxRhsCount})
    result.sums.push_back({value_count * sizeof(double), time_allreduce(context, value_count, kNoTimeLimit)});
  return result;
}

}  // namespace invert
