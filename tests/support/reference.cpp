#include "tests/support/reference.hpp"

#include <Eigen/LU>
#include <numbers>
#include <random>

namespace reference {
namespace {

using Number = std::complex<double>;

using SiteSpinor = Eigen::Matrix<Number, 3, 4>;  // colour by spin

const Number kI(0, 1);

std::array<Spin, 4> make_gammas() {
  std::array<Spin, 4> g;
  g[0] << 0, 0, 0, kI, 0, 0, kI, 0, 0, -kI, 0, 0, -kI, 0, 0, 0;
  g[1] << 0, 0, 0, -1, 0, 0, 1, 0, 0, 1, 0, 0, -1, 0, 0, 0;
  g[2] << 0, 0, kI, 0, 0, 0, 0, -kI, -kI, 0, 0, 0, 0, kI, 0, 0;
  g[3] << 0, 0, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 1, 0, 0;
  return g;
}

const std::array<Spin, 4> kGamma = make_gammas();

Eigen::Map<SiteSpinor> at(Fermion& psi, Eigen::Index site) { return Eigen::Map<SiteSpinor>(&psi[12 * site]); }
SiteSpinor at(const Fermion& psi, Eigen::Index site) { return Eigen::Map<const SiteSpinor>(&psi[12 * site]); }

SiteSpinor act(const Spin& spin, const Su3& colour, const SiteSpinor& psi) { return colour * psi * spin.transpose(); }

// The product of links along a path from `site`. Step +n is forward and -n backward in direction n - 1.
Su3 path(const Gauge& u, int site, std::initializer_list<int> steps) {
  Su3 product = Su3::Identity();
  for (const int step : steps) {
    const int mu = std::abs(step) - 1;
    const int next = u.lattice.shifted(site, mu, step > 0 ? 1 : -1);
    product *= step > 0 ? u(site, mu) : Su3(u(next, mu).adjoint());
    site = next;
  }
  return product;
}

Fermion gaussians(Eigen::Index count, unsigned seed) {
  std::mt19937 engine(seed);
  std::normal_distribution<double> normal;
  Fermion values(count);
  for (Number& value : values) value = {normal(engine), normal(engine)};
  return values;
}

}  // namespace

const Spin& gamma(int mu) { return kGamma[mu]; }

Point Lattice::point(int site) const {
  return {site % extent[0], site / extent[0] % extent[1], site / extent[0] / extent[1] % extent[2],
          site / extent[0] / extent[1] / extent[2]};
}

int Lattice::site(const Point& x) const {
  int index = 0;
  for (int mu = 3; mu >= 0; --mu) index = index * extent[mu] + (x[mu] + extent[mu]) % extent[mu];
  return index;
}

int Lattice::shifted(int from, int mu, int step) const {
  Point x = point(from);
  x[mu] += step;
  return site(x);
}

std::vector<Su3> random_su3(int count, unsigned seed) {
  const Fermion entries = gaussians(Eigen::Index{9} * count, seed);
  std::vector<Su3> matrices(count);
  for (Eigen::Index n = 0; Su3& m : matrices) {
    m = Eigen::Map<const Su3>(&entries[9 * n++]);
    for (int pass = 0; pass < 2; ++pass) {
      for (int i = 0; i < 3; ++i) {
        for (int j = 0; j < i; ++j) m.col(i) -= m.col(j).dot(m.col(i)) * m.col(j);
        m.col(i).normalize();
      }
    }
    m.col(2) /= m.determinant();
  }
  return matrices;
}

Gauge unit_gauge(const Point& extent) {
  const Lattice lattice{extent};
  return {lattice, std::vector<Su3>(std::size_t{4} * lattice.get_volume(), Su3::Identity())};
}

Gauge random_gauge(const Point& extent, unsigned seed) {
  const Lattice lattice{extent};
  return {lattice, random_su3(4 * lattice.get_volume(), seed)};
}

Gauge make_open(Gauge u) {
  for (int site = 0; site < u.lattice.get_volume(); ++site) {
    if (u.lattice.point(site)[3] == u.lattice.extent[3] - 1) u(site, 3).setZero();
  }
  return u;
}

Fermion random_fermion(const Lattice& lattice, unsigned seed) {
  return gaussians(Eigen::Index{12} * lattice.get_volume(), seed);
}

Fermion point_fermion(const Lattice& lattice, const Point& x, int component) {
  return Fermion::Unit(Eigen::Index{12} * lattice.get_volume(), 12 * lattice.site(x) + component);
}

double plaquette(const Gauge& u) {
  double sum = 0;
  for (int site = 0; site < u.lattice.get_volume(); ++site) {
    for (int m = 1; m <= 4; ++m) {
      for (int n = m + 1; n <= 4; ++n) sum += path(u, site, {m, n, -m, -n}).trace().real();
    }
  }
  return sum / (18.0 * u.lattice.get_volume());
}

Fermion apply(const Gauge& u, const Action& action, const Fermion& psi) {
  const Lattice& lattice = u.lattice;
  const int last_time = lattice.extent[3] - 1;
  const auto vanishes = [&](int t) { return action.is_open && (t <= 0 || t >= last_time); };
  const double spatial_weight = action.nu / action.anisotropy;
  Fermion result = (1 + 3 * spatial_weight + action.mass) * psi + kI * action.mu * gamma5(psi);
  for (int site = 0; site < lattice.get_volume(); ++site) {
    const int t = lattice.point(site)[3];
    if (vanishes(t)) {
      at(result, site) = at(psi, site);
      continue;
    }
    if (action.is_open && (t == 1 || t == last_time - 1)) at(result, site) += (action.boundary_cf - 1) * at(psi, site);
    for (int mu = 0; mu < 4; ++mu) {
      for (const int step : {1, -1}) {
        if (mu == 3 && vanishes(t + step)) continue;
        const double time_factor = t + step < 0 || t + step > last_time ? action.time_phase : 1;
        const Number factor =
            mu == 3 ? time_factor : std::polar(spatial_weight, step * action.theta[mu] / lattice.extent[mu]);
        at(result, site) -= act(0.5 * factor * (Spin::Identity() - step * kGamma[mu]), path(u, site, {step * (mu + 1)}),
                                at(psi, lattice.shifted(site, mu, step)));
      }
    }
    for (int m = 1; m <= 4 && (action.csw != 0 || action.csw_t); ++m) {
      for (int n = m + 1; n <= 4; ++n) {
        const Su3 q = path(u, site, {m, n, -m, -n}) + path(u, site, {n, -m, -n, m}) + path(u, site, {-m, -n, m, n}) +
                      path(u, site, {-n, m, n, -m});
        const double csw = n == 4 ? action.csw_t.value_or(action.csw) : action.csw / action.anisotropy;
        at(result, site) -= act(csw / 16 * kGamma[m - 1] * kGamma[n - 1], q - q.adjoint(), at(psi, site));
      }
    }
  }
  return result;
}

Fermion gamma5(const Fermion& psi) {
  const Spin product = kGamma[0] * kGamma[1] * kGamma[2] * kGamma[3];
  Fermion result(psi.size());
  for (int site = 0; site < psi.size() / 12; ++site) at(result, site) = act(product, Su3::Identity(), at(psi, site));
  return result;
}

Fermion smeared(const Gauge& u, double width, int steps, Fermion psi) {
  for (int done = 0; done < steps; ++done) {
    const Fermion old = psi;
    for (int site = 0; site < u.lattice.get_volume(); ++site) {
      for (const int step : {1, -1, 2, -2, 3, -3}) {
        const int next = u.lattice.shifted(site, std::abs(step) - 1, step > 0 ? 1 : -1);
        at(psi, site) += width * width / (4 * steps) * (path(u, site, {step}) * at(old, next) - at(old, site));
      }
    }
  }
  return psi;
}

// S(p) = (w - i mu g5 - i sum g_k s_k) / (w^2 + mu^2 + sum s_k^2),   s_k = c_k sin q_k,   w = m + sum c_k (1 - cos
// q_k), where q_k = p_k + theta_k / L_k, and c_k is the weight of direction k.
Fermion free_propagator(const Lattice& lattice, const Action& action, int component) {
  const SiteSpinor source = at(point_fermion(lattice, {}, component), 0);
  Fermion result = Fermion::Zero(Eigen::Index{12} * lattice.get_volume());
  for (int mode = 0; mode < lattice.get_volume(); ++mode) {
    std::array<double, 4> p{};
    double w = action.mass;
    double sines = action.mu * action.mu;
    Spin numerator = -kI * action.mu * kGamma[0] * kGamma[1] * kGamma[2] * kGamma[3];
    for (int mu = 0; mu < 4; ++mu) {
      const double twist = mu == 3 && action.time_phase < 0 ? 0.5 : 0;
      p[mu] = 2 * std::numbers::pi * (lattice.point(mode)[mu] + twist) / lattice.extent[mu];
      const double q = p[mu] + (mu == 3 ? 0 : action.theta[mu] / lattice.extent[mu]);
      const double weight = mu == 3 ? 1 : action.nu / action.anisotropy;
      w += weight * (1 - std::cos(q));
      sines += std::pow(weight * std::sin(q), 2);
      numerator -= kI * weight * std::sin(q) * kGamma[mu];
    }
    const SiteSpinor amplitude =
        act((numerator + w * Spin::Identity()) / ((w * w + sines) * lattice.get_volume()), Su3::Identity(), source);
    for (int site = 0; site < lattice.get_volume(); ++site) {
      const Point x = lattice.point(site);
      at(result, site) += std::exp(kI * (p[0] * x[0] + p[1] * x[1] + p[2] * x[2] + p[3] * x[3])) * amplitude;
    }
  }
  return result;
}

Gauge transformed(const Gauge& u, const std::vector<Su3>& g) {
  Gauge result = u;
  for (int site = 0; site < u.lattice.get_volume(); ++site) {
    for (int mu = 0; mu < 4; ++mu)
      result(site, mu) = g[site] * u(site, mu) * g[u.lattice.shifted(site, mu, 1)].adjoint();
  }
  return result;
}

Fermion transformed(const Fermion& psi, const std::vector<Su3>& g) {
  Fermion result(psi.size());
  for (int site = 0; site < psi.size() / 12; ++site) at(result, site) = act(Spin::Identity(), g[site], at(psi, site));
  return result;
}

}  // namespace reference
