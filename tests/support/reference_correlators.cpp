#include "tests/support/reference_correlators.hpp"

#include <numbers>

namespace reference {
namespace {

using Block = Eigen::Matrix<std::complex<double>, 12, 12>;

Block at(const Propagator& propagator, Eigen::Index site) {
  Block block;
  for (int rhs = 0; rhs < 12; ++rhs) block.col(rhs) = propagator[rhs].segment<12>(12 * site);
  return block;
}

Block with_colour(const Spin& spin) {
  Block block = Block::Zero();
  for (int i = 0; i < 12; ++i) {
    for (int j = i % 3; j < 12; j += 3) block(i, j) = spin(i / 3, j / 3);
  }
  return block;
}

// One term of the interpolator: weight u_first d_second u_(any spin, colour).
struct Term {
  int first;
  int second;
  int colour;
  std::complex<double> weight;
};

std::vector<Term> nucleon_terms() {
  const Spin diquark = gamma(1) * gamma(3) * gamma_structure(15);
  std::vector<Term> terms;
  for (int first = 0; first < 12; ++first) {
    for (int second = 0; second < 12; ++second) {
      const int a = first % 3;
      const int b = second % 3;
      const std::complex<double> weight = diquark(first / 3, second / 3);
      if (a != b && weight != 0.0) terms.push_back({first, second, 3 - a - b, (a + 1) % 3 == b ? weight : -weight});
    }
  }
  return terms;
}

}  // namespace

Spin gamma_structure(int n) {
  Spin product = Spin::Identity();
  for (int mu = 0; mu < 4; ++mu) {
    if ((n >> mu & 1) != 0) product *= gamma(mu);
  }
  return product;
}

Density meson(const Propagator& first, const Propagator& second, const Spin& sink, const Spin& source) {
  const Block left = with_colour(gamma_structure(15) * sink);
  const Block right = with_colour(source.adjoint() * gamma_structure(15));
  Density density(first[0].size() / 12);
  for (int site = 0; site < density.size(); ++site) {
    const Block product = left * at(first, site) * right;
    density[site] = product.cwiseProduct(at(second, site).conjugate()).sum();
  }
  return density;
}

// Wick's theorem gives the determinant of the two u quarks' propagators.
Density nucleon(const Propagator& up, const Propagator& down, int parity) {
  const Spin projector = 0.5 * (Spin::Identity() + parity * gamma(3));
  const std::vector<Term> terms = nucleon_terms();
  Density density = Density::Zero(up[0].size() / 12);
  for (int site = 0; site < density.size(); ++site) {
    const Block u = at(up, site);
    const Block d = at(down, site);
    for (const Term& to : terms) {
      for (const Term& from : terms) {
        for (int spins = 0; spins < 16; ++spins) {
          const int k = spins / 4 * 3 + to.colour;
          const int l = spins % 4 * 3 + from.colour;
          if (projector(l / 3, k / 3) == 0.0) continue;
          density[site] += to.weight * std::conj(from.weight) * projector(l / 3, k / 3) * d(to.second, from.second) *
                           (u(to.first, from.first) * u(k, l) - u(to.first, l) * u(k, from.first));
        }
      }
    }
  }
  return density;
}

Eigen::VectorXcd project(const Lattice& lattice, const Density& density, const Point& source,
                         const std::array<int, 3>& momentum, double boundary_sign) {
  const int nt = lattice.extent[3];
  Eigen::VectorXcd sums = Eigen::VectorXcd::Zero(nt);
  for (int site = 0; site < lattice.get_volume(); ++site) {
    const Point x = lattice.point(site);
    double angle = 0;
    for (int mu = 0; mu < 3; ++mu)
      angle -= 2 * std::numbers::pi * momentum[mu] * (x[mu] - source[mu]) / lattice.extent[mu];
    sums[(x[3] - source[3] + nt) % nt] +=
        (x[3] < source[3] ? boundary_sign : 1) * std::polar(1.0, angle) * density[site];
  }
  return sums;
}

}  // namespace reference
