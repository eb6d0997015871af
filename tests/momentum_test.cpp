// The pion at nonzero momentum on the free field, where it falls far below that at rest, against its closed form.
#include <gmock/gmock.h>

#include <numbers>

#include "tests/support/program.hpp"

namespace invert::test {
namespace {

constexpr int kSpaceExtent = 8;
constexpr int kTimeExtent = 64;
constexpr double kMass = 0.1;

using WaveNumbers = std::array<int, 3>;

// The coefficients of 1, g_t and i g_k in the free propagator of spatial momentum `k`, for 0 < t < T. With
// a = 1 + m + sum (1 - cos k) and s = sin k, the energy has cosh E = (1 + a^2 + s^2) / 2a.
std::array<double, 5> compute_free_propagator(const WaveNumbers& k, int t) {
  double a = 1 + kMass;
  std::array<double, 3> s{};
  for (int i = 0; i < 3; ++i) {
    a += 1 - std::cos(2 * std::numbers::pi * k[i] / kSpaceExtent);
    s[i] = std::sin(2 * std::numbers::pi * k[i] / kSpaceExtent);
  }
  const double energy = std::acosh((1 + a * a + s[0] * s[0] + s[1] * s[1] + s[2] * s[2]) / (2 * a));
  const auto g = [&](int time) {
    return (std::exp(-energy * time) - std::exp(-energy * (kTimeExtent - time))) /
           (2 * a * std::sinh(energy) * (1 + std::exp(-energy * kTimeExtent)));
  };
  return {a * g(t) - (g(t + 1) + g(t - 1)) / 2, (g(t + 1) - g(t - 1)) / 2, s[0] * g(t), s[1] * g(t), s[2] * g(t)};
}

double compute_free_pion(const WaveNumbers& p, int t) {
  constexpr int kVolume = kSpaceExtent * kSpaceExtent * kSpaceExtent;
  double sum = 0;
  for (int n = 0; n < kVolume; ++n) {
    const WaveNumbers k{n % kSpaceExtent, n / kSpaceExtent % kSpaceExtent, n / (kSpaceExtent * kSpaceExtent)};
    const auto first = compute_free_propagator(k, t);
    const auto second = compute_free_propagator({k[0] + p[0], k[1] + p[1], k[2] + p[2]}, t);
    for (std::size_t i = 0; i < first.size(); ++i) sum += first[i] * second[i];
  }
  return 12 * sum / kVolume;
}

class Momenta : public Program {
 protected:
  // Expects the error of each slice to be within its stored bound, and within `relative_error`.
  void expect_free_pion(const std::vector<WaveNumbers>& momenta, double relative_error) const {
    const std::string result = path("out/" + list_files("out").at(0));
    const auto mesons = read_complex(result, "mesons");
    const std::vector<double> bounds = read_reals(result, "error_bound");
    for (std::size_t p = 0; p < momenta.size(); ++p) {
      for (int t = 1; t < kTimeExtent; ++t) {
        const double expected = compute_free_pion(momenta[p], t);
        const double error = std::abs(mesons.at((15 * momenta.size() + p) * kTimeExtent + t) - expected);
        EXPECT_LT(error, bounds.at(t)) << "momentum " << p << ", t = " << t;
        EXPECT_LT(error, relative_error * std::abs(expected)) << "momentum " << p << ", t = " << t;
      }
    }
  }
};

const std::string kFreeJob = "--unit-gauge --lattice 8 8 8 64 --mass 0.1 --output out ";

TEST_F(Momenta, RefinesSuppressedPionToDoublePrecision) {
  ASSERT_EQ(run(kFreeJob + "--momentum 1,0,0 1,1,1").exit_code, 0) << read("stderr");
  expect_free_pion({{1, 0, 0}, {1, 1, 1}}, 1e-2);
}

TEST_F(Momenta, ErrorBoundHoldsWithoutRefinement) {
  ASSERT_EQ(run(kFreeJob + "--tol 1e-8").exit_code, 0) << read("stderr");
  expect_free_pion({{0, 0, 0}}, 1e-4);
}

TEST_F(Momenta, AddNoIterationsOnThermalisedField) {
  const std::string job =
      "--lattice 4 4 4 32 --beta 5.7 --sweeps 20 --kappa 0.15 --source gauss:0,0,0,0:3:20 --output ";
  EXPECT_EQ(get_first_solve(report(job + "moving --momentum 1,0,0 1,1,1 2,2,2"))["iterations"],
            get_first_solve(report(job + "at-rest"))["iterations"]);
}

}  // namespace
}  // namespace invert::test
