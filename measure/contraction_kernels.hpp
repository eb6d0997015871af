// From the slices of two propagators (slice_kernels.hpp) to a density for each channel and site, and from those to
// momenta. docs/conventions.md defines the channels. Read by nvcc: C++20 only.
#pragma once

#include "measure/results.hpp"
#include "measure/slice_kernels.hpp"

namespace invert {

// The channels, in order: the 16 mesons; g_mu g5 at the sink and g5 at the source; the reverse; the nucleon's traces
// with 1 and with g_t.
constexpr int kFirstAxialSink = kGammaStructures;
constexpr int kFirstAxialSource = kFirstAxialSink + kDims;
constexpr int kMesonChannels = kFirstAxialSource + kDims;
constexpr int kNucleonChannels = 2;
static_assert(kChannels == kMesonChannels + kNucleonChannels && kChannelGroups[1].first == kFirstAxialSink &&
              kChannelGroups[2].first == kFirstAxialSource && kChannelGroups[3].first == kMesonChannels);

template <class R>
using Density = Tensor<R, 1, 1>;

// A row of g5 times the matrix at one end of a meson channel. That end's axial channels begin at `first_axial`.
constexpr GammaEntry get_vertex_entry(int channel, int first_axial, int row) {
  if (channel < kGammaStructures) return get_product_entry(kGamma5, channel, row);
  const int mu = channel - first_axial;
  if (mu < 0 || mu >= kDims) return {row, 0};
  const GammaEntry gamma = get_gamma_entry(mu, row);
  return {gamma.column, gamma.power + 2};  // g5 g_mu g5 = -g_mu
}

// A gamma structure has the entry of row s in column s ^ flip. Channels with the same flips at both ends sum the same
// colour traces, each with its own powers of i.
struct MesonFamily {
  static constexpr int kMaxMembers = 4;

  int sink_flip = 0;
  int source_flip = 0;
  int members = 0;
  std::array<int, kMaxMembers> channels{};
  std::array<std::array<std::int8_t, std::size_t{kSpins} * kSpins>, kMaxMembers> powers{};  // [4 source + sink spin]
};

constexpr int kMesonFamilies = 8;

constexpr std::array<MesonFamily, kMesonFamilies> make_meson_families() {
  std::array<MesonFamily, kMesonFamilies> families;
  for (int channel = 0; channel < kMesonChannels; ++channel) {
    const auto sink = [&](int row) { return get_vertex_entry(channel, kFirstAxialSink, row); };
    const auto source = [&](int row) { return get_vertex_entry(channel, kFirstAxialSource, row); };
    MesonFamily& family = *std::ranges::find_if(families, [&](const MesonFamily& other) {
      return other.members == 0 || (other.sink_flip == sink(0).column && other.source_flip == source(0).column);
    });
    family.sink_flip = sink(0).column;
    family.source_flip = source(0).column;
    for (int spins = 0; spins < kSpins * kSpins; ++spins) {  // conj(i^n) = i^3n
      family.powers[family.members][spins] =
          static_cast<std::int8_t>((sink(spins % kSpins).power + 3 * source(spins / kSpins).power) % 4);
    }
    family.channels[family.members++] = channel;
  }
  return families;
}

// tr[sink S_1 source^+ g5 S_2^+ g5]. `rhs` is the index of the family.
struct ContractMesons {
  static constexpr bool kSimd = true;
  static constexpr auto kFamilies = make_meson_families();

  FieldView first;
  FieldView second;
  FieldView densities;
  std::array<MesonFamily, kMesonFamilies> families = kFamilies;

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& sites, int rhs) const {
    using R = Number<F::kPrecision, Sites>;
    const MesonFamily& family = families[rhs];
    auto sums = Tensor<R, MesonFamily::kMaxMembers, 1>::zero();
    for (int spins = 0; spins < kSpins * kSpins; ++spins) {
      const int alpha = spins % kSpins;
      const int beta = spins / kSpins;
      Complex<R> trace{R(0), R(0)};
      INVERT_UNROLL
      for (int b = 0; b < kColours; ++b) {
        trace = trace +
                inner(load_spin(sites, second, beta * kColours + b, alpha),
                      load_spin(sites, first, (beta ^ family.source_flip) * kColours + b, alpha ^ family.sink_flip));
      }
      INVERT_UNROLL
      for (int m = 0; m < MesonFamily::kMaxMembers; ++m) sums[m] = add_rotated(sums[m], family.powers[m][spins], trace);
    }
    INVERT_UNROLL
    for (int m = 0; m < MesonFamily::kMaxMembers; ++m) {
      if (m < family.members) store<F::kPrecision>(sites, densities[family.channels[m]], Density<R>{sums[m]});
    }
  }
};

using GammaMatrix = std::array<GammaEntry, kSpins>;

constexpr GammaMatrix multiply_gammas(int left, int right) {
  GammaMatrix rows{};
  for (int row = 0; row < kSpins; ++row) rows[row] = get_product_entry(left, right, row);
  return rows;
}

template <class Sites, class R = Number<Precision::kDouble, Sites>>
INVERT_INLINE ColourMatrix<R> load_colour_block(const Sites& sites, const FieldView& slice, int sink_spin,
                                                int source_spin) {
  ColourMatrix<R> matrix;
  INVERT_UNROLL
  for (int b = 0; b < kColours; ++b) {
    auto vector = load_spin(sites, slice, source_spin * kColours + b, sink_spin);
    INVERT_UNROLL
    for (int a = 0; a < kColours; ++a) matrix(a, b) = vector[a];
  }
  return matrix;
}

// sum_cc' += i^power eps_abc eps_a'b'c' A_aa' B_bb'
template <class R>
INVERT_INLINE void add_epsilon_product(ColourMatrix<R>& sum, int power, const ColourMatrix<R>& a,
                                       const ColourMatrix<R>& b) {
  const Complex<R> phase = add_rotated<R>({R(0), R(0)}, power, {R(1), R(0)});
  INVERT_UNROLL
  for (int entry = 0; entry < kColours * kColours; ++entry) {
    const int i = (entry / kColours + 1) % kColours;
    const int j = (i + 1) % kColours;
    const int k = (entry + 1) % kColours;
    const int l = (k + 1) % kColours;
    const Complex<R> same = add_product(a(i, k) * b(j, l), a(j, l), b(i, k));
    const Complex<R> crossed = add_product(a(i, l) * b(j, k), a(j, k), b(i, l));
    sum[entry] = add_product(sum[entry], phase, same - crossed);
  }
}

// With G = C g5, C = g_y g_t, and P = 1 or g_t:
//
//   eps_abc eps_a'b'c' G_ij conj(G_i'j') P_k'k D^bb'_jj' (U^aa'_ii' U^cc'_kk' - U^ac'_ik' U^ca'_ki')
//
// Swapping a' with c' gives the second product the form and the sign of the first. Both then hold the diquark
// eps_abc eps_a'b'c' G_ij D^bb'_jj' U^aa'_il', with l' = i' in the first and k' in the second.
struct ContractNucleon {
  static constexpr bool kSimd = true;
  static constexpr int kConjugation = 0b1010;

  FieldView up;
  FieldView down;
  FieldView densities;
  GammaMatrix g = multiply_gammas(kConjugation, kGamma5);
  std::array<GammaMatrix, kNucleonChannels> projectors{multiply_gammas(0, 0), multiply_gammas(0, 1 << kTime)};

  template <class F, class Sites>
  INVERT_INLINE void operator()(F /*formats*/, const Sites& sites, int /*rhs*/) const {
    using R = Number<F::kPrecision, Sites>;
    auto sums = Tensor<R, kNucleonChannels, 1>::zero();
    for (int spins = 0; spins < kSpins * kSpins; ++spins) {
      const int l_source = spins % kSpins;
      const int i_source = spins / kSpins;
      ColourMatrix<R> diquark = ColourMatrix<R>::zero();
      for (int i = 0; i < kSpins; ++i) {
        add_epsilon_product(diquark, g[i].power + 3 * g[i_source].power, load_colour_block(sites, up, i, l_source),
                            load_colour_block(sites, down, g[i].column, g[i_source].column));
      }
      // Term 0 is the second product, and the others are the first for each k'.
      for (int term = 0; term <= (l_source == i_source ? kSpins : 0); ++term) {
        const int k_source = term == 0 ? l_source : term - 1;
        INVERT_UNROLL
        for (int channel = 0; channel < kNucleonChannels; ++channel) {
          const GammaEntry k = projectors[channel][k_source];
          ColourMatrix<R> third = load_colour_block(sites, up, k.column, term == 0 ? i_source : k_source);
          Complex<R> product{R(0), R(0)};
          INVERT_UNROLL
          for (int entry = 0; entry < kColours * kColours; ++entry)
            product = add_product(product, diquark[entry], third[entry]);
          sums[channel] = add_rotated(sums[channel], k.power, product);
        }
      }
    }
    INVERT_UNROLL
    for (int channel = 0; channel < kNucleonChannels; ++channel)
      store<F::kPrecision>(sites, densities[kMesonChannels + channel], Density<R>{sums[channel]});
  }
};

// Sums phase(x) density(x). `rhs` is momentum * channel_count + channel, and its "sites" are the lines along z.
struct ProjectMomenta {
  Coord extent;
  int channel_count;
  const Complex<double>* phases;  // for each momentum, the factors of all local x, then y, then z
  FieldView densities;

  template <class F, class Sites>
  INVERT_INLINE std::array<double, 2> operator()(F /*formats*/, const Sites& line, int rhs) const {
    const Complex<double>* x_phases = phases + rhs / channel_count * (extent[0] + extent[1] + extent[2]);
    const Complex<double>* y_phases = x_phases + extent[0];
    const Complex<double>* z_phases = y_phases + extent[1];
    Complex<double> sum{0, 0};
    for (int z = 0; z < extent[2]; ++z) {
      const Sites site{line.index + z * extent[0] * extent[1]};
      sum = add_product(sum, z_phases[z], load<F::kPrecision, 1, 1>(site, densities[rhs % channel_count])[0]);
    }
    sum = sum * (x_phases[line.index % extent[0]] * y_phases[line.index / extent[0]]);
    return {sum.re, sum.im};
  }
};

}  // namespace invert
