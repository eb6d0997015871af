#include "dirac/gauge/gauge_fixing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "dirac/gauge/gauge_fixing_kernel.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

constexpr int kSweepsPerMeasurement = 20;
constexpr double kMinFixingTolerance = 1e-26;  // rounding leaves about 1e-30

void check_gauge_fixing(const GaugeFixing& fixing) {
  if (!(fixing.tolerance >= kMinFixingTolerance && fixing.tolerance < 1)) {
    throw UsageError(fmt::format("the `tolerance` of gauge fixing is {}, but must be at least {} and below 1",
                                 fixing.tolerance, kMinFixingTolerance));
  }
  if (fixing.max_sweeps < 1)
    throw UsageError(fmt::format("`max_sweeps` is {}, but must be positive", fixing.max_sweeps));
}

// The optimum for a Laplacian is 2 / (1 + c / L). Free links have c = 3.6, and rough ones less.
double select_overrelaxation(const Coord& extent, int direction_count) {
  constexpr double kGapTimesExtent = 3;
  return 2 / (1 + kGapTimesExtent / std::ranges::max(std::span(extent).first(direction_count)));
}

// The time slices of Coulomb gauge are independent, so each ends as soon as it has converged.
class GaugeFixer {
 public:
  GaugeFixer(GaugeField& gauge, const GaugeFixing& fixing)
      : gauge_(gauge),
        geometry_(gauge.get_lattice().get_geometry()),
        fixing_(fixing),
        transformation_(gauge.get_lattice()),
        view_{gauge.get_view(), transformation_.get_view(), fixing.kind == GaugeFixing::kCoulomb ? kTime : kDims},
        slice_count_(geometry_.get_local_extent()[kTime]),
        sums_(gauge.get_context(), geometry_.get_slice_volume(), slice_count_, 2),
        is_finished_(gauge.get_context().allocate_zeroed(slice_count_ * sizeof(int))) {
    transformation_.set_unit();
  }

  void run_sweep() {
    const double overrelaxation = select_overrelaxation(geometry_.get_global_extent(), view_.direction_count);
    for (const int parity : {kEven, kOdd}) {
      gauge_.get_context().run(RelaxTransformation{view_, parity, overrelaxation, get_data_as<int>(is_finished_)},
                               geometry_.get_slice_volume() / 2, slice_count_);
      transformation_.exchange_halos(0);
    }
  }

  // Sets the observables of `report`, and marks the finished time slices.
  void measure(GaugeFixingReport& report) {
    for (const int parity : {kEven, kOdd})
      sums_.add(MeasureDivergence{view_, parity}, geometry_.get_slice_volume() / 2);
    const Coord& extent = geometry_.get_global_extent();
    const int first_slice = geometry_.get_origin()[kTime];
    std::vector<double> totals(std::size_t{2} * extent[kTime]);
    std::ranges::copy(sums_.read_local_totals(), totals.begin() + 2 * first_slice);
    gauge_.get_context().get_ranks().sum(totals);

    const auto trace_count = static_cast<double>(kColours * compute_volume(extent));
    std::vector<double> divergences(extent[kTime]);
    report.link_trace = 0;
    for (int t = 0; t < extent[kTime]; ++t) {
      divergences[t] = totals[2 * t] * extent[kTime] / trace_count;
      report.link_trace += totals[2 * t + 1] / (2 * view_.direction_count * trace_count);
    }
    report.divergence = std::accumulate(divergences.begin(), divergences.end(), 0.0) / extent[kTime];
    if (fixing_.kind == GaugeFixing::kLandau || std::isnan(report.divergence)) return;
    report.divergence = std::ranges::max(divergences);
    std::vector<int> is_finished(slice_count_);
    for (int t = 0; t < slice_count_; ++t) is_finished[t] = divergences[first_slice + t] <= fixing_.tolerance ? 1 : 0;
    gauge_.get_context().copy_sync(is_finished_.get(), is_finished.data(), std::span(is_finished).size_bytes());
  }

  void transform_links() {
    gauge_.get_context().run(TransformLinks{view_.gauge, view_.transformation}, geometry_.get_volume(), kDims);
    for (int mu = 0; mu < kDims; ++mu) gauge_.exchange_halos(mu);
  }

 private:
  GaugeField& gauge_;
  const Geometry& geometry_;
  GaugeFixing fixing_;
  GaugeField transformation_;
  TransformedGaugeView view_;
  int slice_count_;
  Reduction sums_;
  Buffer is_finished_;
};

}  // namespace

std::optional<GaugeFixingReport> fix_gauge(GaugeField& gauge, const GaugeFixing& fixing,
                                           const GaugeFixingCallback& on_progress) {
  check_gauge_fixing(fixing);
  GaugeFixer fixer(gauge, fixing);
  GaugeFixingReport report;
  for (fixer.measure(report); !(report.divergence <= fixing.tolerance); fixer.measure(report)) {
    if (report.sweep_count == fixing.max_sweeps || std::isnan(report.divergence)) {
      throw CollectiveError(fmt::format(
          "fixing to {} gauge did not converge: the divergence is {:.2e} > {} after {} sweeps, with `max_sweeps` {}",
          to_string(fixing.kind), report.divergence, fixing.tolerance, report.sweep_count, fixing.max_sweeps));
    }
    if (on_progress && !on_progress(std::max(0.0, std::log(report.divergence) / std::log(fixing.tolerance))))
      return std::nullopt;
    const int sweep_count = std::min(kSweepsPerMeasurement, fixing.max_sweeps - report.sweep_count);
    for (int sweep = 0; sweep < sweep_count; ++sweep) fixer.run_sweep();
    report.sweep_count += sweep_count;
  }
  if (report.sweep_count > 0) fixer.transform_links();
  return report;
}

}  // namespace invert
