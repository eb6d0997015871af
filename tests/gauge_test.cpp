// Gauge fields: their observables, their generation, and the validation of input links.
#include <gmock/gmock.h>

#include "dirac/gauge/heatbath.hpp"
#include "dirac/gauge/link_validation.hpp"
#include "tests/support/lattice_fixture.hpp"

namespace invert::test {
namespace {

using testing::HasSubstr;
using testing::Optional;

using Gauge = ExecutorTest;
INVERT_ON_EACH_EXECUTOR(Gauge);

TEST_P(Gauge, PlaquetteMatchesTheReference) {
  for (const int partition : {0, 6, 15}) {
    LatticeFixture fixture(get_executor(), reference::random_gauge({4, 2, 6, 4}, 1), {.partition = partition});
    EXPECT_NEAR(fixture.get_gauge().measure_observables().plaquette, plaquette(fixture.get_links()), 1e-15);
  }
}

TEST_P(Gauge, OnlyExactlyUnitaryLinksAreCompressible) {
  reference::Gauge links = reference::random_gauge({4, 4, 4, 4}, 2);
  EXPECT_TRUE(LatticeFixture(get_executor(), links).get_gauge().measure_observables().is_compressible);
  links(100, 2)(2, 1) += 1e-12;
  EXPECT_FALSE(LatticeFixture(get_executor(), links).get_gauge().measure_observables().is_compressible);
}

TEST_P(Gauge, GeneratedLinksAreInSu3) {
  LatticeFixture fixture(get_executor(), reference::unit_gauge({8, 8, 8, 8}));
  GaugeField& gauge = fixture.get_gauge();
  gauge.set_unit();
  EXPECT_EQ(gauge.measure_observables().plaquette, 1);
  EXPECT_EQ(gauge.measure_observables().link_trace, 1);
  gauge.set_random(3);
  EXPECT_NEAR(gauge.measure_observables().plaquette, 0, 0.006);  // four standard deviations
  EXPECT_TRUE(gauge.measure_observables().is_compressible);
  EXPECT_EQ(find_invalid_link(download_links(gauge), fixture.get_geometry()), std::nullopt);
}

TEST_P(Gauge, ReconstructingTheThirdRowDoesNotMakeLinksCompressible) {
  reference::Gauge links = reference::random_gauge({2, 2, 2, 2}, 5);
  reference::Su3& u = links(3, 1);
  u.row(0) *= 1 + 1e-7;
  u.row(2) *= 1 + 1e-7;
  EXPECT_FALSE(LatticeFixture(get_executor(), links).get_gauge().measure_observables().is_compressible);
}

// At beta 1 the strong-coupling series is beta/18 + beta^2/216 - 5 beta^4/93312 + ...
TEST_P(Gauge, HeatbathReachesTheKnownPlaquette) {
  for (const auto& [beta, expected, error] : {std::tuple{6.0, 0.5937, 0.004}, std::tuple{1.0, 0.06013, 0.002}}) {
    LatticeFixture fixture(get_executor(), reference::unit_gauge({6, 6, 6, 6}));
    double mean = 0;
    for (int sweep = 0; sweep < 60; ++sweep) {
      run_heatbath_sweep(fixture.get_gauge(), beta, 1, sweep);
      if (sweep >= 20) mean += fixture.get_gauge().measure_observables().plaquette / 40;
    }
    EXPECT_NEAR(mean, expected, error);
    EXPECT_TRUE(fixture.get_gauge().measure_observables().is_compressible);
  }
}

class LinkValidation : public testing::Test {
 protected:
  static constexpr Coord kExtent{4, 2, 2, 4};

  Link& get_link(const Coord& x, int mu) { return links_[to_lexicographic(x, kExtent) * kDims + mu]; }
  bool remove_sign() { return remove_antiperiodic_sign(links_, geometry_); }
  std::optional<std::string> find_error() const { return find_invalid_link(links_, geometry_); }

  void negate_link(const Coord& x, int mu) { get_link(x, mu) = -1.0 * get_link(x, mu); }

 private:
  Geometry geometry_{kExtent, kExtent, {}, 0};
  std::vector<Link> links_ = select_local_links(reference::random_gauge(kExtent, 4), geometry_);
};

TEST_F(LinkValidation, NamesTheSiteOfANaN) {
  get_link({3, 1, 0, 2}, 1)(2, 2).im = std::nan("");
  EXPECT_THAT(find_error(), Optional(HasSubstr("the y link at site (3,1,0,2) holds a NaN")));
}

TEST_F(LinkValidation, HasAToleranceOfOneInTenThousand) {
  get_link({1, 0, 1, 3}, 2) = 1.00003 * get_link({1, 0, 1, 3}, 2);
  EXPECT_EQ(find_error(), std::nullopt);
  get_link({1, 0, 1, 3}, 2) = 1.00003 * get_link({1, 0, 1, 3}, 2);
  EXPECT_THAT(find_error(), Optional(HasSubstr("the z link at site (1,0,1,3) is 1.8e-04 away from SU(3)")));
}

TEST_F(LinkValidation, RemovesTheAntiperiodicSign) {
  const double entry = get_link({1, 1, 1, 3}, kTime)[0].re;
  for (int site = 0; site < 16; ++site) negate_link(from_lexicographic(48 + site, kExtent), kTime);
  EXPECT_TRUE(remove_sign());
  EXPECT_EQ(get_link({1, 1, 1, 3}, kTime)[0].re, entry);
  EXPECT_FALSE(remove_sign());
}

TEST_F(LinkValidation, RejectsASingleNegatedLink) {
  negate_link({2, 0, 0, 3}, kTime);
  EXPECT_FALSE(remove_sign());
  EXPECT_THAT(find_error(), Optional(HasSubstr("the t link at site (2,0,0,3) has determinant -1")));
}

}  // namespace
}  // namespace invert::test
