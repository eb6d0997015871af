// Real gauge files and published numbers. INVERT_SAMPLES is their directory, with expected.json.
#include <fmt/ranges.h>

#include "comms/coord.hpp"
#include "runtime/device.hpp"
#include "tests/support/program.hpp"

namespace invert::test {
namespace {

// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest parameterises a fixture through a second base class
class Samples : public Program, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Program::SetUp();
    const char* samples = std::getenv("INVERT_SAMPLES");
    if (samples == nullptr) GTEST_SKIP() << "INVERT_SAMPLES is not set";
    if (GetParam() == "cuda" && query_devices().count == 0) GTEST_SKIP() << query_devices().error_message;
    samples_ = std::filesystem::absolute(samples);
  }

  Json read_expected() const { return Json::parse(std::ifstream(samples_ / "expected.json")); }

  Json run_solve(const std::string& file, const std::string& flags, int ranks) const {
    return report("--target " + GetParam() + " --load-gauge '" + get_path(file) + "' " + flags, ranks);
  }

  std::string get_path(const std::string& file) const { return samples_ / file; }

  // Reads propagator `mass` of the only result in the directory `out`.
  std::vector<std::complex<double>> read_propagator(int mass) const {
    std::vector<std::complex<double>> values;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path("out"))) {
      if (entry.path().extension() == ".h5") values = read_complex(entry.path(), fmt::format("propagators/{}", mass));
    }
    return values;
  }

 private:
  std::filesystem::path samples_;
};

INSTANTIATE_TEST_SUITE_P(, Samples, testing::Values("cpu", "cuda"), [](const auto& test) { return test.param; });

TEST_P(Samples, MatchExpectedPlaquettesPionsAndSpinors) {
  const Json files = read_expected()["files"];
  for (const auto& [file, expected] : files.items()) {
    const Coord n = expected["dims"];
    const std::string common =
        fmt::format("--mass 0.1 --output out --save-propagator --lattice {} ", fmt::join(n, " "));
    for (const std::string action : {"wilson", "clover"}) {
      SCOPED_TRACE(file + ", " + action);
      std::filesystem::remove_all(path("out"));
      const Json result = action == "wilson" ? run_solve(file, common, 1)
                                             : run_solve(file, common + "--partition 15 --comm p2p --clover-csw 1.17",
                                                         n[0] == 6 ? 3 : 2);
      for (const char* key : {"plaquette", "link_trace"})
        EXPECT_NEAR(result["configurations"][0][key].get<double>(), expected[key].get<double>(), 1e-12);
      expect_same_pion(get_first_solve(result), expected[action]["pion"], 1e-8);

      const std::vector<std::complex<double>> values = read_propagator(0);
      double error = 0;
      double norm = 0;
      for (int i = 0; const Json& pair : expected[action]["probe_spinor"]) {
        const std::complex<double> entry(pair[0], pair[1]);
        error += std::norm(values.at(144 * to_lexicographic({1, 2, 3, 1}, n) + i / 3 * 36 + i % 3 * 3) - entry);
        norm += std::norm(entry);
        ++i;
      }
      EXPECT_LT(std::sqrt(error / norm), 1e-6);
    }
  }
}

TEST_P(Samples, RejectsUnusableFilesWithCause) {
  for (const auto& [file, cause] : {std::pair{"milc_5p7", "checksum"}, {"milc_inst", "MILC versions 1 to 4"}}) {
    expect_failure(run("--mass 0.1 --target " + GetParam() + " --load-gauge '" + get_path(file) + "'", 2), 1, cause);
  }
}

TEST_P(Samples, MatchChromaSmearedPropagators) {
  run_solve("chroma_weak_field.lime",
            "--mass 0.1 0.2 --clover-csw 1.17 --tol 1e-12 --source gauss:0,0,0,4:2.0:5 --output out --save-propagator "
            "--gridsize 2 1 1 1",
            2);
  for (int mass = 0; const std::string name : {"PS_up_4", "PS_dn_4"}) {
    const auto chroma = read_complex(get_path("lalibe_test_propagator_t4.h5"), "sh_sig2p0_n5/" + name);
    const auto actual = read_propagator(mass++);
    ASSERT_EQ(actual.size(), chroma.size());
    const double max_abs = std::abs(std::ranges::max(chroma, {}, [](auto z) { return std::abs(z); }));
    for (std::size_t i = 0; i < actual.size(); ++i) ASSERT_LT(std::abs(actual[i] - chroma[i]), 1e-9 * max_abs);
  }
}

TEST_P(Samples, MatchChromaPublishedPion) {
  const Json chroma = read_expected()["published"][0];
  expect_same_pion(get_first_solve(run_solve("qlua_random-gauge.h5", "--kappa " + chroma["kappa"].dump(), 1)),
                   chroma["pion"], chroma["accuracy"].get<double>());
}

TEST_P(Samples, MatchEveryOutputOfChroma) {
  const Json outputs = Json::parse(std::ifstream(get_path("chroma_outputs.json")));
  ASSERT_GE(outputs.size(), 10U);
  for (const auto& [name, expected] : outputs.items()) {
    if (name == "about") continue;
    SCOPED_TRACE(name);
    const std::string flags = expected.at("flags");
    const double tolerance = expected.at("tolerance");
    if (expected.at("file").is_null()) {
      expect_same_pion(get_first_solve(report(flags + " --target " + GetParam(), 2)), expected["pion"], tolerance);
    } else if (expected.contains("pion")) {
      expect_same_pion(get_first_solve(run_solve(expected.at("file"), flags, 2)), expected["pion"], tolerance);
    } else {
      const Json result = run_solve(expected.at("file"), flags + " --mass 1 --nsrc 1", 1)["configurations"][0];
      EXPECT_NEAR(result.at("smeared_plaquette").get<double>(), expected.at("plaquette").get<double>(), tolerance);
    }
  }
}

// MILC reaches 0.8629161 on this field. The tolerance allows for another Gribov copy.
TEST_P(Samples, MatchMilcCoulombGauge) {
  const Json result = run_solve("milc_l4448", "--gauge-fix coulomb --save-gauge fixed.h5", 2)["configurations"][0];
  EXPECT_NEAR(result.at("gauge_fix_link_trace").get<double>(), 0.8629161, 1e-3);
}

TEST_P(Samples, LoadsHirepField) {
  const Json result = run_solve("hirep_pb_L8T8", "--mass 0.5 --clover-csw 1.17", 2);
  EXPECT_NEAR(result["configurations"][0]["plaquette"].get<double>(), 0.00166968114410, 1e-13);
  for (int t = 0; const double pion : {0.727175305138, 0.0220814342335, 0.00125494901330})
    EXPECT_NEAR(get_first_solve(result)["pion"][t++].get<double>() / pion, 1, 1e-8);
}

}  // namespace
}  // namespace invert::test
