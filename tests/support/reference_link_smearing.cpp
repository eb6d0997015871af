#include "tests/support/reference_link_smearing.hpp"

#include <Eigen/LU>
#include <Eigen/SVD>
#include <functional>
#include <map>

namespace reference {
namespace {

using LinkFunction = std::function<Su3(int site, int mu)>;
// Of a link, the mean of its staples, and the weight of that mean.
using LevelFunction = Su3 (*)(const Su3&, const Su3&, double);

Su3 sum_plane_staples(const Lattice& lattice, const LinkFunction& get_link, int site, int mu, int nu) {
  const int above = lattice.shifted(site, nu, 1);
  const int below = lattice.shifted(site, nu, -1);
  return get_link(site, nu) * get_link(above, mu) * get_link(lattice.shifted(site, mu, 1), nu).adjoint() +
         get_link(below, nu).adjoint() * get_link(below, mu) * get_link(lattice.shifted(below, mu, 1), nu);
}

// The exponential is a plain Taylor series, in extended precision against its cancellations.
Su3 rotate_towards_staples(const Su3& link, const Su3& staples, double weight) {
  using Wide = Eigen::Matrix<std::complex<long double>, 3, 3>;
  const Su3 loops = weight * staples * link.adjoint();
  Su3 generator = (loops - loops.adjoint()) / 2;
  generator -= generator.trace() / 3.0 * Su3::Identity();
  Wide term = link.cast<Wide::Scalar>();
  Wide sum = term;
  for (int order = 1; term.norm() > 1e-18; ++order) {
    term = generator.cast<Wide::Scalar>() * term / static_cast<long double>(order);
    sum += term;
  }
  return sum.cast<Su3::Scalar>();
}

Su3 project_weighted_mean(const Su3& link, const Su3& staples, double weight) {
  return maximise_trace((1 - weight) * link + weight * staples);
}

Gauge apply_planar_step(const Gauge& u, int direction_count, const std::function<Su3(const Su3&, const Su3&)>& update) {
  Gauge result = u;
  for (int site = 0; site < u.lattice.get_volume(); ++site) {
    for (int mu = 0; mu < direction_count; ++mu) {
      Su3 staples = Su3::Zero();
      for (int nu = 0; nu < direction_count; ++nu) {
        if (nu != mu) staples += sum_plane_staples(u.lattice, std::cref(u), site, mu, nu);
      }
      result(site, mu) = update(u(site, mu), staples);
    }
  }
  return result;
}

// The recursive definition: a link that excludes some directions has staples along the others, and the links of those
// staples exclude the other direction of their plane too.
class HypercubicStep {
 public:
  HypercubicStep(const Gauge& u, const std::array<double, 3>& alphas, LevelFunction update)
      : u_(u), alphas_(alphas), update_(update) {}

  Gauge apply() {
    Gauge result = u_;
    for (int site = 0; site < u_.lattice.get_volume(); ++site) {
      for (int mu = 0; mu < 4; ++mu) result(site, mu) = compute_link(site, mu, 0, 0);
    }
    return result;
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): the depth is three
  Su3 compute_link(int site, int mu, int excluded_mask, int level) {
    if (level == 3) return u_(site, mu);
    const std::array key{site, mu, excluded_mask};
    if (const auto known = cache_.find(key); known != cache_.end()) return known->second;
    Su3 staples = Su3::Zero();
    for (int nu = 0; nu < 4; ++nu) {
      if (nu == mu || (excluded_mask >> nu & 1) != 0) continue;
      const auto get_link = [&](int from, int direction) {
        return compute_link(from, direction, excluded_mask | 1 << (mu + nu - direction), level + 1);
      };
      staples += sum_plane_staples(u_.lattice, get_link, site, mu, nu);
    }
    return cache_[key] = update_(u_(site, mu), staples / (6.0 - 2 * level), alphas_[level]);
  }

  const Gauge& u_;
  std::array<double, 3> alphas_;
  LevelFunction update_;
  std::map<std::array<int, 3>, Su3> cache_;
};

}  // namespace

// Coordinate ascent on the phases between the singular vectors, a pair at a time, which keeps the determinant.
Su3 maximise_trace(const Su3& m) {
  const Eigen::JacobiSVD<Su3> svd(m, Eigen::ComputeFullU | Eigen::ComputeFullV);
  const Eigen::Vector3d& values = svd.singularValues();
  Eigen::Vector3d angles(0, 0, -std::arg((svd.matrixU() * svd.matrixV().adjoint()).determinant()));
  double change = 1;
  for (int sweep = 0; change > 1e-15 && sweep < 10000; ++sweep) {
    change = 0;
    for (const auto& [i, j] : {std::pair{0, 2}, {1, 2}, {0, 1}}) {
      const double shift = std::arg(std::polar(values[i], angles[i]) + std::polar(values[j], -angles[j]));
      angles[i] -= shift;
      angles[j] += shift;
      change += std::abs(shift);
    }
  }
  const Eigen::Vector3cd phases = (std::complex<double>(0, 1) * angles).array().exp();
  return svd.matrixU() * phases.asDiagonal() * svd.matrixV().adjoint();
}

Gauge apply_stout_step(const Gauge& u, double rho, int direction_count) {
  return apply_planar_step(u, direction_count, [=](const Su3& link, const Su3& staples) {
    return rotate_towards_staples(link, staples, rho);
  });
}

Gauge apply_ape_step(const Gauge& u, double factor, int direction_count) {
  return apply_planar_step(
      u, direction_count, [=](const Su3& link, const Su3& staples) { return maximise_trace(factor * link + staples); });
}

Gauge apply_hyp_step(const Gauge& u, const std::array<double, 3>& alphas) {
  return HypercubicStep(u, alphas, project_weighted_mean).apply();
}

Gauge apply_hex_step(const Gauge& u, const std::array<double, 3>& alphas) {
  return HypercubicStep(u, alphas, rotate_towards_staples).apply();
}

}  // namespace reference
