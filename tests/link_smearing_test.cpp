// Link smearing, verified with the reference on each executor and on every grid of the job's ranks.
#include "dirac/gauge/link_smearing.hpp"

#include <gmock/gmock.h>

#include <numbers>

#include "api/invert.hpp"
#include "comms/text.hpp"
#include "dirac/gauge/su3_projection.hpp"
#include "tests/support/lattice_fixture.hpp"
#include "tests/support/reference_link_smearing.hpp"

namespace invert::test {
namespace {

constexpr Coord kSmearingExtent{4, 2, 6, 4};
// Odd and even step counts end in different fields. A rho of 1 needs the squarings of the exponential.
constexpr std::array kSmearingSpecifications{"stout:0.125:1",       "stout:0.1:4",       "stout:1:1",
                                             "stout:0.2:3:spatial", "ape:2.5:2:spatial", "ape:0:1",
                                             "hyp:0.75:0.6:0.3:2",  "hyp:1:1:0.5:1",     "hex:0.95:0.76:0.38:2"};
// On random links some projections are ill-conditioned.
constexpr double kSmearingTolerance = 1e-11;

reference::Gauge smear_reference_links(reference::Gauge links, const LinkSmearing& smearing) {
  const int direction_count = smearing.is_spatial ? 3 : 4;
  for (int step = 0; step < smearing.step_count; ++step) {
    if (smearing.kind == LinkSmearing::kStout) links = apply_stout_step(links, smearing.weights[0], direction_count);
    if (smearing.kind == LinkSmearing::kApe) links = apply_ape_step(links, smearing.weights[0], direction_count);
    if (smearing.kind == LinkSmearing::kHyp) links = apply_hyp_step(links, smearing.weights);
    if (smearing.kind == LinkSmearing::kHex) links = apply_hex_step(links, smearing.weights);
  }
  return links;
}

// The root mean square distance of the local links. Compare it with EXPECT_LT, which a NaN fails.
double compute_link_error(const GaugeField& gauge, const reference::Gauge& expected) {
  const std::vector<Link> actual = download_links(gauge);
  const std::vector<Link> local = select_local_links(expected, gauge.get_lattice().get_geometry());
  double sum = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) sum += norm2(actual[i] + -1.0 * local[i]);
  return std::sqrt(sum / static_cast<double>(actual.size()));
}

// The plaquette reads the halos of the smeared field.
void expect_smeared_links(LatticeFixture& fixture, const LinkSmearing& smearing, const reference::Gauge& expected,
                          bool is_compressible = true) {
  SCOPED_TRACE(to_string(smearing));
  GaugeField smeared(fixture.get_lattice());
  smear_links(smeared, fixture.get_gauge(), smearing);
  EXPECT_LT(compute_link_error(smeared, expected), kSmearingTolerance);
  EXPECT_NEAR(smeared.measure_observables().plaquette, plaquette(expected), kSmearingTolerance);
  EXPECT_EQ(smeared.measure_observables().is_compressible, is_compressible);
  EXPECT_EQ(compute_link_error(fixture.get_gauge(), fixture.get_links()), 0);
}

void expect_reference_smearing(LatticeFixture& fixture, const char* specification, bool is_compressible = true) {
  const LinkSmearing smearing = parse_link_smearing(specification);
  expect_smeared_links(fixture, smearing, smear_reference_links(fixture.get_links(), smearing), is_compressible);
}

using SmearedLinks = ExecutorTest;
INVERT_ON_EACH_EXECUTOR(SmearedLinks);

TEST_P(SmearedLinks, MatchTheReference) {
  LatticeFixture fixture(get_executor(), reference::random_gauge(kSmearingExtent, 1), {.partition = 6});
  for (const char* specification : kSmearingSpecifications) expect_reference_smearing(fixture, specification);
}

TEST_P(SmearedLinks, AreGaugeCovariant) {
  const reference::Gauge links = reference::random_gauge(kSmearingExtent, 2);
  const auto rotations = reference::random_su3(links.lattice.get_volume(), 3);
  LatticeFixture original(get_executor(), links);
  LatticeFixture rotated(get_executor(), transformed(links, rotations));
  for (const char* specification : kSmearingSpecifications) {
    GaugeField smeared(original.get_lattice());
    smear_links(smeared, original.get_gauge(), parse_link_smearing(specification));
    reference::Gauge expected = links;
    for (std::size_t index = 0; const Link& u : download_links(smeared)) {
      for (int i = 0; i < Link::kSize; ++i) expected.links[index](i / kColours, i % kColours) = {u[i].re, u[i].im};
      ++index;
    }
    expect_smeared_links(rotated, parse_link_smearing(specification), transformed(expected, rotations));
  }
}

// All singular values are equal here, and the exponent vanishes.
TEST_P(SmearedLinks, KeepAPureGaugeField) {
  const reference::Gauge unit = reference::unit_gauge({2, 2, 2, 2});
  for (const reference::Gauge& links : {unit, transformed(unit, reference::random_su3(16, 4))}) {
    LatticeFixture fixture(get_executor(), links);
    for (const char* specification : kSmearingSpecifications)
      expect_smeared_links(fixture, parse_link_smearing(specification), links);
  }
}

TEST_P(SmearedLinks, StayCompressibleOverManySteps) {
  LatticeFixture fixture(get_executor(), reference::random_gauge({2, 2, 2, 2}, 5));
  GaugeField smeared(fixture.get_lattice());
  smear_links(smeared, fixture.get_gauge(), parse_link_smearing("stout:0.05:2000"));
  EXPECT_TRUE(smeared.measure_observables().is_compressible);
  EXPECT_GT(smeared.measure_observables().plaquette, 0.9);
}

TEST_P(SmearedLinks, OfSinglePrecisionAreNotReunitarisedByStout) {
  reference::Gauge links = reference::random_gauge({2, 4, 2, 2}, 6);
  for (reference::Su3& u : links.links) u *= 1 + 1e-7;
  LatticeFixture fixture(get_executor(), links);
  expect_reference_smearing(fixture, "stout:0.1:2", false);
  expect_reference_smearing(fixture, "ape:2.5:1:spatial", false);
  expect_reference_smearing(fixture, "hyp:0.75:0.6:0.3:1");
}

using SmearedLinksOnRanks = ExecutorTest;
INVERT_ON_EACH_TRANSPORT(SmearedLinksOnRanks);

// Two sites are less than the range of two steps. A single rank exchanges all halos with itself.
TEST_P(SmearedLinksOnRanks, MatchTheReferenceOnEveryGrid) {
  for (const Coord& grid : list_factorisations(get_world().size())) {
    SCOPED_TRACE(format_extent(grid));
    LatticeFixture fixture(get_executor(),
                           reference::random_gauge({2 * grid[0], 2 * grid[1], 2 * grid[2], 2 * grid[3]}, 7),
                           {grid, get_world().size() == 1 ? 15 : 0, get_transport()});
    for (const char* specification : {"stout:0.1:2", "hyp:0.75:0.6:0.3:1"})
      expect_reference_smearing(fixture, specification);
  }
}

// The maximum need not be unique for these matrices, so only its value is compared.
TEST(Su3Projection, MaximisesTheTraceOfDegenerateMatrices) {
  const auto rotations = reference::random_su3(2, 8);
  const std::vector<Eigen::Vector3d> spectra{{1, 1, 1},    {1, 1, 0},       {2, 1, 1},     {100, 1, 1},
                                             {1, 1, 1e-9}, {1, 1e-4, 1e-5}, {1, 0.9, 0.4}, {0.1, 0.5, 1}};
  for (const Eigen::Vector3d& values : spectra) {
    for (const double phase : {0.0, 1e-9, 1.0, -2.5, 3.1, std::numbers::pi}) {
      Eigen::Vector3cd diagonal = values;
      diagonal[0] *= std::polar(1.0, phase);
      for (const reference::Su3& m : {reference::Su3(diagonal.asDiagonal()),
                                      reference::Su3(rotations[0] * diagonal.asDiagonal() * rotations[1])}) {
        SCOPED_TRACE(testing::Message() << values.transpose() << ", phase " << phase);
        Link link;
        for (int i = 0; i < Link::kSize; ++i) link[i] = {m(i / 3, i % 3).real(), m(i / 3, i % 3).imag()};
        const Link v = find_nearest_su3(link, Link::zero());
        EXPECT_LT(norm2(v * dagger(v) + -1.0 * Link::identity()), 1e-28);
        EXPECT_NEAR(determinant(v).re, 1, 1e-14);
        EXPECT_GT(compute_real_trace(v * dagger(link)),
                  (reference::maximise_trace(m) * m.adjoint()).trace().real() - 1e-12);
      }
    }
  }
  EXPECT_EQ(compute_real_trace(find_nearest_su3(Link::zero(), Link::identity())), 3);
}

TEST(LinkSmearingApi, ReturnsANewFieldAndRejectsInvalidInput) {
  using testing::HasSubstr;
  using testing::ThrowsMessage;
  const api::Context context({.target = api::TargetKind::kCpu, .sets_thread_count = false});
  api::GaugeField gauge(api::Lattice(context, decompose({.local = Coord{4, 4, 4, 4}}, get_world().size())));
  const LinkSmearing stout = parse_link_smearing("stout:0.1:3");
  EXPECT_THAT([&] { return gauge.smear(stout); }, ThrowsMessage<UsageError>(HasSubstr("must be set")));
  gauge.set_random(9);
  EXPECT_THAT([&] { return gauge.smear({.step_count = 0}); }, ThrowsMessage<UsageError>(HasSubstr("STEPS is 0")));
  const std::uint64_t checksum = gauge.compute_checksum();
  const api::GaugeField smeared = gauge.smear(stout);
  EXPECT_EQ(gauge.compute_checksum(), checksum);
  const std::uint64_t smeared_checksum = smeared.compute_checksum();
  EXPECT_GT(smeared.measure_observables().plaquette, gauge.measure_observables().plaquette + 0.1);
  gauge.set_unit();
  EXPECT_EQ(smeared.compute_checksum(), smeared_checksum);
}

TEST(LinkSmearingApi, MemoryPlanCountsTheFieldsAndTheWorkspace) {
  const api::Context context({.target = api::TargetKind::kCpu, .sets_thread_count = false});
  const Decomposition decomposition = decompose({.local = Coord{16, 16, 16, 16}}, get_world().size());
  const auto field_bytes =
      static_cast<double>(sizeof(Link) * kDims * compute_volume(make_geometry(decomposition, {}).get_padded_extent()));
  const auto count_extra_fields = [&](api::MemoryRequest request, std::initializer_list<const char*> specifications) {
    const double unsmeared_bytes = plan_memory(context, decomposition, {}, request).device_bytes;
    for (const char* text : specifications) request.link_smearings.push_back(parse_link_smearing(text));
    return (plan_memory(context, decomposition, {}, request).device_bytes - unsmeared_bytes) / field_bytes;
  };
  EXPECT_NEAR(count_extra_fields({}, {"stout:0.1:1"}), 1, 0.4);
  EXPECT_NEAR(count_extra_fields({}, {"stout:0.1:2"}), 2, 0.4);
  EXPECT_NEAR(count_extra_fields({}, {"hyp:0.75:0.6:0.3:1"}), 7, 0.4);
  EXPECT_NEAR(count_extra_fields({.wilson = WilsonParameters{.kappa = 0.1}}, {"hex:1:1:1:1", "ape:2.5:9"}), 2, 0.4);
}

}  // namespace
}  // namespace invert::test
