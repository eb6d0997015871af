#include "measure/propagator_solver.hpp"

#include <algorithm>

#include "comms/profiler_range.hpp"
#include "measure/slice_kernels.hpp"
#include "runtime/clock.hpp"
#include "solver/benchmark.hpp"

namespace invert {
namespace {

constexpr int kWarmUpIterations = 16;

// Each function takes the first right-hand side of a batch and their count. Only `solve` is timed.
struct BatchSteps {
  std::function<void(int, int)> prepare;
  std::function<SolveReport(int, int)> solve;
  std::function<void(int, int)> finish;
};

PropagatorReport run_batches(Context& context, int rhs_count, int batch_size, const BatchSteps& steps) {
  PropagatorReport report;
  RankTimings timings;
  for (int first = 0; first < rhs_count && !report.solve.is_cancelled(); first += batch_size) {
    const int count = std::min(batch_size, rhs_count - first);
    if (steps.prepare) steps.prepare(first, count);
    context.collect_and_reset_statistics();  // also waits for the device
    context.get_ranks().barrier();

    SolveReport batch;
    {
      const ProfilerRange range;
      const std::int64_t start_ns = get_host_time_ns();
      batch = steps.solve(first, count);
      timings.total_seconds += get_seconds_since(start_ns) - batch.setup_seconds;
    }
    timings.statistics.add(context.collect_and_reset_statistics());
    report.solve.rhs.insert(report.solve.rhs.end(), batch.rhs.begin(), batch.rhs.begin() + count);
    report.solve.merge_counters(batch);
    if (steps.finish) steps.finish(first, count);
  }
  report.timings = context.get_ranks().gather(timings);
  return report;
}

void accumulate_pion(PropagatorReport& report, int source_time) {
  const std::size_t nt = report.solve.rhs.front().slice_norms.size();
  report.pion.resize(nt);
  report.relative_error.resize(nt);
  for (std::size_t t = 0; t < nt; ++t) {
    const std::size_t slice = (source_time + t) % nt;
    double error = 0;
    for (const RhsReport& rhs : report.solve.rhs) {
      report.pion[t] += rhs.slice_norms[slice];
      error += rhs.slice_norms[slice] * rhs.slice_errors[slice];
    }
    report.relative_error[t] = report.pion[t] > 0 ? error / report.pion[t] : 0;  // zero on an open boundary
  }
}

}  // namespace

PropagatorSolver::PropagatorSolver(WilsonMatrix& matrix, const SolverParameters& parameters, Multigrid* multigrid)
    : parameters_(parameters),
      time_boundary_(matrix.get_time_boundary()),
      b_(make_spinor_descriptor(matrix.get_lattice(), kAllSites, Precision::kDouble, parameters.batch_size)),
      x_(b_.get_descriptor()),
      solver_(matrix, parameters, multigrid) {}

SolveReport PropagatorSolver::solve_batch(int first, int count, int total_count, const ProgressCallback& on_progress,
                                          TimeSliceAccuracy accuracy) {
  const auto on_batch_progress = [&](double fraction) {
    return !on_progress || on_progress((first + fraction * count) / total_count);
  };
  return solver_.solve(x_, b_, {{{parameters_.tolerance, parameters_.max_iterations}}, accuracy, on_batch_progress});
}

PropagatorReport PropagatorSolver::solve(const SourceField& source, const TimeSlicePropagator* propagator,
                                         const ProgressCallback& on_progress, TimeSliceAccuracy accuracy) {
  const Source& definition = source.get_source();
  const Geometry& geometry = x_.get_descriptor().lattice->get_geometry();
  if (definition.kind != Source::kNoise)
    check_source_time(definition.position[kTime], time_boundary_, geometry.get_global_extent()[kTime]);
  const auto store_slices = [&](int first, int count) {
    for (int t = 0; propagator != nullptr && t < geometry.get_local_extent()[kTime]; ++t)
      x_.get_context().run(TransferSlice{geometry, t, x_.get_parity_views(), (*propagator)[t].skip_rhs(first), false},
                           geometry.get_slice_volume(), count);
  };
  PropagatorReport report = run_batches(
      b_.get_context(), definition.rhs_count, b_.get_rhs_count(),
      {[&](int first, int /*count*/) { source.fill(b_, first); },
       [&](int first, int count) { return solve_batch(first, count, definition.rhs_count, on_progress, accuracy); },
       store_slices});
  report.spectrum = solver_.estimate_last_spectrum();
  if (report.solve.is_converged() && definition.kind != Source::kNoise)
    accumulate_pion(report, definition.position[kTime]);
  return report;
}

PropagatorReport PropagatorSolver::solve(std::span<const std::complex<double>> source,
                                         std::span<std::complex<double>> solution, const ProgressCallback& on_progress,
                                         TimeSliceAccuracy accuracy) {
  const std::size_t rhs_size = std::size_t{kSpinColours} * b_.get_descriptor().lattice->get_geometry().get_volume();
  const auto rhs_count = static_cast<int>(source.size() / rhs_size);
  const auto upload = [&](int first, int count) {
    for (int rhs = count; rhs < b_.get_rhs_count(); ++rhs) b_.clear(rhs);
    b_.upload(source.subspan(first * rhs_size, count * rhs_size));
  };
  return run_batches(
      b_.get_context(), rhs_count, b_.get_rhs_count(),
      {upload, [&](int first, int count) { return solve_batch(first, count, rhs_count, on_progress, accuracy); },
       [&](int first, int count) { x_.download(solution.subspan(first * rhs_size, count * rhs_size)); }});
}

PropagatorReport PropagatorSolver::benchmark(const SourceField& source, int iterations) {
  const int rhs_count = source.get_source().rhs_count;
  source.fill(b_, 0);
  run_fixed_iterations(solver_, x_, b_, std::min(b_.get_rhs_count(), rhs_count), kWarmUpIterations,
                       parameters_.tolerance);
  return run_batches(b_.get_context(), rhs_count, b_.get_rhs_count(),
                     {[&](int first, int /*count*/) { source.fill(b_, first); },
                      [&](int /*first*/, int count) {
                        return run_fixed_iterations(solver_, x_, b_, count, iterations, parameters_.tolerance);
                      }});
}

PropagatorReport benchmark_dslash(WilsonMatrix& matrix, const SolverParameters& parameters, int rhs_count,
                                  int iterations, const StencilStages& stages, bool dslash_only) {
  Field input(make_spinor_descriptor(matrix.get_lattice(), kEven, Precision::kDouble, parameters.batch_size));
  fill_gaussian_noise(input, 1, 0, parameters.batch_size);  // zeros would run faster than real data
  DslashBenchmark benchmark(matrix, parameters.sloppy, input, stages, dslash_only);
  benchmark.run(kWarmUpIterations);
  const auto run = [&](int /*first*/, int count) {
    benchmark.run(iterations);
    const RhsReport rhs{.iterations = iterations, .true_residual = std::nan("")};
    return SolveReport{.rhs = std::vector(count, rhs), .final_precision = parameters.sloppy.precision};
  };
  return run_batches(matrix.get_context(), rhs_count, parameters.batch_size,
                     {{}, run, [&](int /*first*/, int /*count*/) { benchmark.restore_buffer_parity(iterations); }});
}

}  // namespace invert
