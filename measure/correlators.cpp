#include "measure/correlators.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "measure/contraction_kernels.hpp"
#include "measure/gaussian_smearing.hpp"
#include "measure/momentum_projection.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

// From a slice of two propagators to this rank's partial sum of each channel and momentum.
class SliceContraction {
 public:
  SliceContraction(const Lattice& lattice, const Coord& source, const std::vector<Momentum>& momenta)
      : context_(lattice.get_context()),
        geometry_(lattice.get_geometry()),
        projection_(lattice, source, momenta, kChannels) {}

  // Indexed [momentum][channel]. `nucleon_sign` is that of three quarks that have crossed the time boundary.
  std::vector<std::complex<double>> operator()(const FieldView& first, const FieldView& second, double nucleon_sign) {
    const FieldView densities = projection_.get_densities();
    context_.run(ContractMesons{first, second, densities}, geometry_.get_slice_volume(), kMesonFamilies);
    context_.run(ContractNucleon{first, second, densities}, geometry_.get_slice_volume());
    std::vector<std::complex<double>> values = projection_.project();
    for (std::size_t i = kMesonChannels; i < values.size(); i += kChannels) {  // to the projectors (1 +- g_t) / 2
      const std::complex<double> one = 0.5 * nucleon_sign * values[i];
      const std::complex<double> gamma_t = 0.5 * nucleon_sign * values[i + 1];
      values[i] = one + gamma_t;
      values[i + 1] = one - gamma_t;
    }
    return values;
  }

 private:
  Context& context_;
  const Geometry& geometry_;
  MomentumProjection projection_;
};

// `pair` counts through the first three indices of a correlator.
void store_values(std::vector<Correlator>& correlators, std::size_t pair, int t,
                  std::span<const std::complex<double>> values) {
  const std::size_t momenta = values.size() / kChannels;
  for (std::size_t g = 0; g < kChannelGroups.size(); ++g) {
    const std::size_t nt = correlators[g].shape.back();
    for (int channel = 0; channel < kChannelGroups[g].count; ++channel) {
      for (std::size_t p = 0; p < momenta; ++p) {
        correlators[g].values[((pair * kChannelGroups[g].count + channel) * momenta + p) * nt + t] =
            values[p * kChannels + kChannelGroups[g].first + channel];
      }
    }
  }
}

}  // namespace

void check_finite(const Contractions& contractions) {
  for (const Correlator& correlator : contractions.correlators) {
    if (!std::ranges::all_of(correlator.values,
                             [](auto z) { return std::isfinite(z.real()) && std::isfinite(z.imag()); }))
      throw CollectiveError(fmt::format("the correlator {} holds a NaN or an infinity", correlator.name));
  }
}

Contractions contract(const GaugeField& gauge, std::span<const TimeSlicePropagator* const> propagators,
                      const Source& source, const Measurements& measurements, bool antiperiodic_time) {
  Context& context = gauge.get_context();
  const Geometry& geometry = gauge.get_lattice().get_geometry();
  const std::size_t mass_count = propagators.size();
  const int nt = geometry.get_global_extent()[kTime];
  std::vector<Momentum> momenta = measurements.momenta;
  const std::size_t rest_index = std::ranges::find(momenta, Momentum{}) - momenta.begin();
  if (rest_index == momenta.size()) momenta.emplace_back();
  SliceContraction contraction(gauge.get_lattice(), source.position, momenta);
  GaussianSmearing smearing(gauge);
  const TimeSlicePropagator copies(gauge.get_lattice(), static_cast<int>(mass_count));
  // The correlators, and a copy of them for their allreduce or their file.
  const Buffer reservation =
      context.get_allocator().reserve(2 * sizeof(std::complex<double>) * measurements.sinks.size() * mass_count *
                                          mass_count * kChannels * measurements.momenta.size() * nt,
                                      MemorySpace::kHost);
  if (context.is_estimating()) return {};

  std::vector<Correlator> correlators;
  for (const ChannelGroup& group : kChannelGroups) {
    const std::vector<std::size_t> shape{measurements.sinks.size(),
                                         mass_count,
                                         mass_count,
                                         static_cast<std::size_t>(group.count),
                                         measurements.momenta.size(),
                                         static_cast<std::size_t>(nt)};
    const std::size_t size = std::reduce(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
    correlators.push_back({group.name, shape, std::vector<std::complex<double>>(size)});
  }
  std::vector<double> pion_at_rest(measurements.sinks.size() * mass_count * nt);
  std::vector<FieldView> slices(mass_count);
  for (int t = 0; t < geometry.get_local_extent()[kTime]; ++t) {
    const int distance = geometry.get_origin()[kTime] + t - source.position[kTime];
    for (std::size_t pair = 0; const GaussianSmearingParameters& sink : measurements.sinks) {
      for (int m = 0; std::cmp_less(m, mass_count); ++m) {
        slices[m] = (*propagators[m])[t];
        if (sink.steps == 0 && propagators[m]->get_space() == MemorySpace::kDevice) continue;
        context.copy(copies[m].data, slices[m].data, copies.get_slice_bytes());
        slices[m] = copies[m];
        smearing.smear(slices[m], t, sink);
      }
      for (const FieldView& first : slices) {
        for (const FieldView& second : slices) {
          const auto values = contraction(first, second, antiperiodic_time && distance < 0 ? -1 : 1);
          if (&first == &second)
            pion_at_rest[pair / mass_count * nt + (distance + nt) % nt] =
                values[rest_index * kChannels + kGamma5].real();
          store_values(correlators, pair++, (distance + nt) % nt,
                       std::span(values).first(measurements.momenta.size() * kChannels));
        }
      }
    }
  }
  for (Correlator& correlator : correlators) {
    context.get_ranks().sum({reinterpret_cast<double*>(correlator.values.data()), 2 * correlator.values.size()});
  }
  context.get_ranks().sum(pion_at_rest);
  return {std::move(correlators), std::move(pion_at_rest)};
}

}  // namespace invert
