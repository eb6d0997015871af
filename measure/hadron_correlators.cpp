#include "measure/hadron_correlators.hpp"

#include "lattice/blas_kernels.hpp"
#include "measure/field_algebra.hpp"
#include "measure/hadron_kernels.hpp"
#include "measure/momentum_projection.hpp"

namespace invert {
namespace {

// The slices of the left and the right operand of a bilinear, at a local time.
using BilinearOperands = std::function<std::array<FieldView, 2>(int t)>;

std::vector<std::complex<double>> project_bilinears(const Lattice& lattice, const BilinearOperands& get_operands,
                                                    int rhs_count, std::span<const SpinMatrix> gammas,
                                                    const CorrelatorProjection& projection) {
  constexpr int kSpinPairs = kSpins * kSpins;
  const Geometry& geometry = lattice.get_geometry();
  const int nt = geometry.get_global_extent()[kTime];
  const std::size_t momentum_count = projection.momenta.size();
  MomentumProjection sums(lattice, projection.origin, projection.momenta, kSpinPairs);
  std::vector<std::complex<double>> correlator(gammas.size() * momentum_count * nt);
  for (int t = 0; t < geometry.get_local_extent()[kTime]; ++t) {
    const auto [left, right] = get_operands(t);
    lattice.get_context().run(ContractBilinear{left, right, rhs_count, sums.get_densities()},
                              geometry.get_slice_volume(), kSpins);
    const std::vector<std::complex<double>> values = sums.project();
    const int distance = (geometry.get_origin()[kTime] + t - projection.origin[kTime] + nt) % nt;
    for (std::size_t row = 0; row < gammas.size() * momentum_count; ++row) {
      for (int spins = 0; spins < kSpinPairs; ++spins) {
        correlator[row * nt + distance] +=
            gammas[row / momentum_count].entries[spins] * values[row % momentum_count * kSpinPairs + spins];
      }
    }
  }
  lattice.get_context().get_ranks().sum({reinterpret_cast<double*>(correlator.data()), 2 * correlator.size()});
  return correlator;
}

// The conjugate derivatives of a baryon's density by its factors (DifferentiateBaryon), on one slice at a time.
class BaryonDerivative {
 public:
  BaryonDerivative(const BaryonQuarks& quarks, const Baryon& baryon, const Coord& origin)
      : lattice_(quarks[0]->get_lattice()), quarks_(quarks), baryon_(baryon), origin_(origin), slices_(lattice_, 3) {}

  void select_slice(int t) {
    const bool has_crossed = lattice_.get_geometry().get_origin()[kTime] + t < origin_[kTime];
    const double sign = baryon_.removes_boundary_sign && has_crossed ? -1 : 1;
    kernel_ = {{(*quarks_[0])[t], slices_[0], slices_[1]},
               0,
               {sign * baryon_.direct_weight, sign * baryon_.exchange_weight},
               slices_[2]};
    for (const int line : {1, 2}) {
      const auto [left, right] = get_spin_matrices(line);
      multiply_spin_matrices(lattice_, kernel_.factors[line], left, (*quarks_[line])[t], right, kPropagatorRhsCount);
    }
  }

  // The result is valid until the next call.
  FieldView differentiate(int line) {
    kernel_.varied = line;
    lattice_.get_context().run(kernel_, lattice_.get_geometry().get_slice_volume(), kSpins * kSpins);
    return kernel_.out;
  }

  // The factor of a quark is its propagator between these two.
  std::array<SpinMatrix, 2> get_spin_matrices(int line) const {
    if (line == 1) return {baryon_.sink_diquark, dagger(baryon_.source_diquark)};
    return {line == 2 ? baryon_.projector : make_gamma(0), make_gamma(0)};
  }

 private:
  const Lattice& lattice_;
  BaryonQuarks quarks_;
  const Baryon& baryon_;
  Coord origin_;
  TimeSlicePropagator slices_;
  DifferentiateBaryon kernel_{};
};

std::optional<int> find_local_time(const Lattice& lattice, int global_time) {
  const int t = global_time - lattice.get_geometry().get_origin()[kTime];
  return t >= 0 && t < lattice.get_geometry().get_local_extent()[kTime] ? std::optional(t) : std::nullopt;
}

}  // namespace

std::vector<std::complex<double>> contract_bilinears(const TimeSlicePropagator& left,
                                                     std::span<const SpinMatrix> gammas,
                                                     const TimeSlicePropagator& right,
                                                     const CorrelatorProjection& projection) {
  return project_bilinears(
      left.get_lattice(), [&](int t) { return std::array{left[t], right[t]}; }, left.get_rhs_count(), gammas,
      projection);
}

std::vector<std::complex<double>> contract_mesons(const TimeSlicePropagator& first, const TimeSlicePropagator& second,
                                                  std::span<const SpinMatrix> sinks, const SpinMatrix& source,
                                                  const CorrelatorProjection& projection) {
  const Lattice& lattice = first.get_lattice();
  const SpinMatrix gamma5 = make_gamma(kGamma5);
  std::vector<SpinMatrix> gammas;
  for (const SpinMatrix& sink : sinks) gammas.push_back(gamma5 * sink);
  const TimeSlicePropagator product(lattice, 1);
  const auto get_operands = [&](int t) {
    multiply_spin_matrices(lattice, product[0], make_gamma(0), first[t], dagger(source) * gamma5, kPropagatorRhsCount);
    return std::array{second[t], product[0]};
  };
  return project_bilinears(lattice, get_operands, kPropagatorRhsCount, gammas, projection);
}

std::vector<std::complex<double>> contract_baryon(const BaryonQuarks& quarks, const Baryon& baryon,
                                                  const CorrelatorProjection& projection) {
  BaryonDerivative derivative(quarks, baryon, projection.origin);
  const auto get_operands = [&](int t) {
    derivative.select_slice(t);
    return std::array{derivative.differentiate(0), (*quarks[0])[t]};
  };
  return project_bilinears(quarks[0]->get_lattice(), get_operands, kPropagatorRhsCount, std::array{make_gamma(0)},
                           projection);
}

// Y = sink^+ g5 spectator g5 source
void set_meson_sequential_source(const TimeSlicePropagator& out, const TimeSlicePropagator& spectator,
                                 const SpinMatrix& sink_gamma, const SpinMatrix& source_gamma,
                                 const SequentialSink& sink) {
  const Lattice& lattice = out.get_lattice();
  const std::optional<int> t = find_local_time(lattice, sink.time);
  if (!t) return;
  const SpinMatrix gamma5 = make_gamma(kGamma5);
  multiply_spin_matrices(lattice, out[*t], gamma5 * dagger(sink_gamma) * gamma5, spectator[*t],
                         gamma5 * source_gamma * gamma5, kPropagatorRhsCount);
  multiply_plane_wave(lattice, out[*t], out[*t], sink.momentum, sink.origin, kPropagatorRhsCount);
}

// A factor L S R with the conjugate derivative Z gives Y = L^+ Z R^+.
void set_baryon_sequential_source(const TimeSlicePropagator& out, const BaryonQuarks& quarks, const Baryon& baryon,
                                  std::span<const int> lines, const SequentialSink& sink) {
  const Lattice& lattice = out.get_lattice();
  const std::optional<int> t = find_local_time(lattice, sink.time);
  if (!t) return;
  const SpinMatrix gamma5 = make_gamma(kGamma5);
  BaryonDerivative derivative(quarks, baryon, sink.origin);
  derivative.select_slice(*t);
  const TimeSlicePropagator term(lattice, 1);
  Axpy<kSpinColours> add_term{{{}, Precision::kDouble}, term[0], out[*t]};
  add_term.a.fill({1, 0});
  for (const int line : lines) {
    const auto [left, right] = derivative.get_spin_matrices(line);
    multiply_spin_matrices(lattice, term[0], gamma5 * dagger(left), derivative.differentiate(line),
                           dagger(right) * gamma5, kPropagatorRhsCount);
    lattice.get_context().run(add_term, lattice.get_geometry().get_slice_volume(), kPropagatorRhsCount);
  }
  multiply_plane_wave(lattice, out[*t], out[*t], sink.momentum, sink.origin, kPropagatorRhsCount);
}

}  // namespace invert
