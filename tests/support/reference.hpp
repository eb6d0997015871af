// A plain Wilson-clover operator on the whole lattice, written with Eigen. It shares no code with the kernels.
#pragma once

#include <Eigen/Core>
#include <array>
#include <optional>
#include <vector>

namespace reference {

using Point = std::array<int, 4>;
using Su3 = Eigen::Matrix3cd;
using Fermion = Eigen::VectorXcd;  // index (site * 4 + spin) * 3 + colour, x fastest

using Spin = Eigen::Matrix4cd;

const Spin& gamma(int mu);

struct Lattice {
  Point extent;

  int get_volume() const { return extent[0] * extent[1] * extent[2] * extent[3]; }
  Point point(int site) const;
  int site(const Point& x) const;  // periodic
  int shifted(int from, int mu, int step) const;
};

struct Gauge {
  Lattice lattice;
  std::vector<Su3> links;  // index site * 4 + mu

  Su3& operator()(int site, int mu) { return links[site * 4 + mu]; }
  const Su3& operator()(int site, int mu) const { return links[site * 4 + mu]; }
};

struct Action {
  double mass = 0.1;
  double csw = 0;
  double time_phase = -1;  // zero for Dirichlet and open boundaries
  double mu = 0;
  double anisotropy = 1;
  double nu = 1;
  std::optional<double> csw_t;
  std::array<double, 3> theta{};
  bool is_open = false;  // the operator is then 1 on the first and the last time slice
  double boundary_cf = 1;
};

std::vector<Su3> random_su3(int count, unsigned seed);
Gauge unit_gauge(const Point& extent);
Gauge random_gauge(const Point& extent, unsigned seed);
// Sets the time links of the last slice to zero.
Gauge make_open(Gauge u);
Fermion random_fermion(const Lattice& lattice, unsigned seed);
Fermion point_fermion(const Lattice& lattice, const Point& x, int component);

double plaquette(const Gauge& u);
Fermion apply(const Gauge& u, const Action& action, const Fermion& psi);
Fermion gamma5(const Fermion& psi);
Fermion smeared(const Gauge& u, double width, int steps, Fermion psi);
// The solution on the unit field for a source at the origin, as a sum over momenta. Time must be (anti)periodic.
Fermion free_propagator(const Lattice& lattice, const Action& action, int component);

// U_mu(x) -> g(x) U_mu(x) g(x + mu)^+ and psi(x) -> g(x) psi(x).
Gauge transformed(const Gauge& u, const std::vector<Su3>& g);
Fermion transformed(const Fermion& psi, const std::vector<Su3>& g);

}  // namespace reference
