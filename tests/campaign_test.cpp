// Campaigns that grow: masses, sinks, momenta and propagators are added to an --output directory.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "io/hdf5.hpp"
#include "tests/support/program.hpp"

namespace invert::test {
namespace {

using testing::ElementsAre;

class Campaign : public Program {
 protected:
  // Returns "KAPPA STATUS" for each mass.
  std::vector<std::string> run_campaign(const std::string& flags, int ranks = 1, const char* directory = "out") const {
    const Json json = report(
        fmt::format("--lattice 4 4 4 8 --beta 5.7 --sweeps 2 --source point:1,2,3,5 --output {} {}", directory, flags),
        ranks);
    std::vector<std::string> statuses;
    for (const Json& solve : json["configurations"][0]["solves"])
      statuses.push_back(fmt::format("{} {}", solve["kappa"].get<double>(), solve["status"].get<std::string>()));
    return statuses;
  }

  static std::string get_first_path() { return "out/beta5.7.2/point_1_2_3_5.h5"; }
  std::string get_added_path() const { return "out/" + list_files("out").at(0); }

  // Compares the added file with that of the same `flags` in a new directory.
  void expect_same_as_single_run(const std::string& flags, std::vector<const char*> datasets = {}) const {
    run_campaign(flags, 1, "single");
    datasets.insert(datasets.end(), {"mesons", "axial_pseudoscalar", "pseudoscalar_axial", "nucleon"});
    for (const char* dataset : datasets)
      expect_same_values(get_added_path(), "single/" + list_files("single").at(0), dataset);
  }

  void expect_same_values(const std::string& name, const std::string& expected_name, const char* dataset) const {
    const auto expected = read_complex(path(expected_name), dataset);
    const auto actual = read_complex(path(name), dataset);
    ASSERT_EQ(actual.size(), expected.size()) << dataset;
    const double scale = std::abs(std::ranges::max(expected, {}, [](auto z) { return std::abs(z); }));
    for (std::size_t i = 0; i < actual.size(); ++i)
      ASSERT_LT(std::abs(actual[i] - expected[i]), 1e-8 * std::abs(expected[i]) + 1e-9 * scale) << dataset << i;
  }
};

TEST_F(Campaign, AnotherOrderOrASubsetIsFinished) {
  run_campaign("--kappa 0.11 0.1 --momentum 1,0,0 0,0,0 --sink gauss:1:2 point");
  EXPECT_THAT(run_campaign("--kappa 0.1 0.11 --momentum 0,0,0 1,0,0 --sink point gauss:1:2", 2),
              ElementsAre("0.11 skipped", "0.1 skipped"));
  EXPECT_THAT(run_campaign("--kappa 0.1"), ElementsAre("0.1 skipped"));
  EXPECT_EQ(list_files("out").size(), 1);

  run_campaign("--kappa 0.1 0.11 --momentum 0,0,0 1,0,0 --sink point gauss:1:2 --configs 2 --skip 1");
  EXPECT_THAT(read_reals(path("out/beta5.7.3/point_1_2_3_5.h5"), "kappa"), ElementsAre(0.11, 0.1));
}

TEST_F(Campaign, SavedPropagatorsServeAddedMassesSinksAndMomenta) {
  run_campaign("--kappa 0.11 --save-propagator");
  const std::string first_bytes = read(get_first_path());
  const std::string axes = " --momentum 0,0,0 0,1,0 --sink point gauss:1:2 --save-propagator";
  EXPECT_THAT(run_campaign("--kappa 0.1 0.11" + axes, 2), ElementsAre("0.11 skipped", "0.1 converged"));
  EXPECT_TRUE(read(get_first_path()) == first_bytes);
  EXPECT_LT(std::filesystem::file_size(path(get_added_path())), 1.2 * static_cast<double>(first_bytes.size()));
  expect_same_as_single_run("--kappa 0.11 0.1" + axes, {"propagators/0", "propagators/1"});

  EXPECT_THAT(run_campaign("--kappa 0.1 0.11 --momentum 1,1,0"), ElementsAre("0.11 skipped", "0.1 skipped"));
  EXPECT_EQ(list_files("out").size(), 3);
  run_campaign("--kappa 0.1 0.11 --momentum 1,1,0 --sink point --save-propagator");
  EXPECT_EQ(list_files("out").size(), 3);
  EXPECT_EQ(run("--lattice 4 4 4 8 --beta 5.7 --sweeps 2 --source point:1,2,3,5 --output out --kappa 0.1 --dry-run", 2)
                .exit_code,
            0);
}

TEST_F(Campaign, MassesAreSolvedAgainOnlyForMissingCorrelators) {
  run_campaign("--kappa 0.1 0.11");
  EXPECT_THAT(run_campaign("--kappa 0.12"), ElementsAre("0.12 converged"));
  EXPECT_THAT(run_campaign("--kappa 0.1 0.12"), ElementsAre("0.1 converged", "0.12 converged"));
  EXPECT_THAT(run_campaign("--kappa 0.1 0.11 0.12"), ElementsAre("0.1 skipped", "0.11 converged", "0.12 converged"));
}

TEST_F(Campaign, FinishedValuesKeepTheirBits) {
  run_campaign("--kappa 0.1 --inv-type cg");
  run_campaign("--kappa 0.1 0.11 --inv-type bicgstab", 2);
  const auto first = read_complex(path(get_first_path()), "mesons");
  auto added = read_complex(path(get_added_path()), "mesons");
  added.resize(first.size());
  EXPECT_TRUE(added == first);
  expect_same_as_single_run("--kappa 0.1 0.11");
}

TEST_F(Campaign, AddsPropagatorsToFinishedTasks) {
  run_campaign("--kappa 0.1");
  EXPECT_THAT(run_campaign("--kappa 0.1 --save-propagator"), ElementsAre("0.1 converged"));
  expect_same_as_single_run("--kappa 0.1 --save-propagator", {"propagators/0"});
}

// Release 0.2.0 wrote tests/format_1, without error bounds.
TEST_F(Campaign, GrowsReleasedResults) {
  std::filesystem::copy(INVERT_SOURCE "/tests/format_1", path(""), std::filesystem::copy_options::recursive);
  const std::string job =
      "--load-gauge cfg5.h5 --mass 0.1 0.3 --clover-csw 1 --source gauss:0,1,0,2:1.0:2 --momentum 0,0,0 1,0,0 "
      "--output ";
  const Json grown = report(job + "results")["configurations"][0]["solves"];
  EXPECT_EQ(grown[0]["status"], "skipped");
  EXPECT_EQ(grown[1]["status"], "converged");
  EXPECT_EQ(report(job + "results")["configurations"][0]["solves"][1]["status"], "skipped");
  report(job + "single");
  expect_same_values("results/" + list_files("results").at(1), "single/" + list_files("single").at(0), "mesons");
}

TEST_F(Campaign, PropagatorsOfAnotherGaugeCopyAreSolvedAgain) {
  run_campaign("--kappa 0.1 --gauge-fix coulomb --save-propagator");
  EXPECT_THAT(run_campaign("--kappa 0.1 --gauge-fix coulomb --momentum 1,0,0"), ElementsAre("0.1 skipped"));
  {
    const hdf5::Handle file(H5Fopen(path(get_first_path()).c_str(), H5F_ACC_RDWR, H5P_DEFAULT), "open");
    ASSERT_GE(H5Adelete(file, "gauge_fix_link_trace"), 0);
    hdf5::write_attribute(file, "gauge_fix_link_trace", 0.5);
  }
  EXPECT_THAT(run_campaign("--kappa 0.1 --gauge-fix coulomb --momentum 0,1,0"), ElementsAre("0.1 converged"));
}

TEST_F(Campaign, DamagedPropagatorIsNotContracted) {
  run_campaign("--kappa 0.1 --save-propagator");
  std::string bytes = read(get_first_path());
  bytes[bytes.size() / 2] ^= 1;
  write(get_first_path(), bytes);
  expect_failure(
      run("--lattice 4 4 4 8 --beta 5.7 --sweeps 2 --source point:1,2,3,5 --output out --kappa 0.1 --momentum 1,0,0"),
      1, "checksum mismatch");
  EXPECT_EQ(list_files("out").size(), 1);
}

TEST_F(Campaign, DefaultOutputOmitsColumnsAndTimeSlices) {
  const std::string job = "--lattice 4 4 4 8 --unit-gauge --mass 0.5 ";
  const std::string output = run(job + "--output out").output;
  EXPECT_THAT(output, testing::HasSubstr("iterations per column, true residual at most"));
  EXPECT_LE(std::ranges::count(output.substr(output.find("  kappa ")), '\n'), 6) << output;
  EXPECT_THAT(run(job + "--output verbose --verbosity verbose").output,
              testing::AllOf(testing::HasSubstr("column  iterations"), testing::HasSubstr("pion correlator")));
}

}  // namespace
}  // namespace invert::test
