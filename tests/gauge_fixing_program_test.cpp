// --gauge-fix, from the flags to the saved links and the stored results.
#include <gmock/gmock.h>

#include "io/result_file.hpp"
#include "tests/support/program.hpp"

namespace invert::test {
namespace {

using GaugeFixingProgram = Program;

const std::string kFixingChain = "--lattice 4 4 4 8 --beta 6.0 --sweeps 5 ";

TEST_F(GaugeFixingProgram, ChangesWallSourcesButNotPointSourcesOrTheChain) {
  const std::string job = kFixingChain + "--configs 2 --mass 0.3 --source point:1,0,2,3 wall:0 ";
  const Json unfixed = report(job)["configurations"][1];
  const Json fixed = report(job + "--gauge-fix coulomb", 2)["configurations"][1];
  EXPECT_NEAR(fixed.at("link_trace").get<double>(), unfixed.at("link_trace").get<double>(), 1e-13);
  EXPECT_LT(fixed.at("gauge_fix_divergence").get<double>(), 1e-14);
  expect_same_pion(fixed["solves"][0], unfixed["solves"][0]["pion"], 1e-8);
  EXPECT_GT(fixed["solves"][1]["pion"][4].get<double>(), 1.1 * unfixed["solves"][1]["pion"][4].get<double>());
}

TEST_F(GaugeFixingProgram, SavesFixedLinksAndTellsThemFromUnfixedOnes) {
  report(kFixingChain + "--save-gauge unfixed.h5");
  const std::string job = "--load-gauge unfixed.h5 --save-gauge fixed.h5 ";
  const Json first = report(job + "--gauge-fix landau")["configurations"][0];
  const Json again = report("--load-gauge fixed.h5 --gauge-fix landau --mass 1")["configurations"][0];
  EXPECT_EQ(again.at("gauge_fix_sweeps"), 0);
  EXPECT_NEAR(again.at("link_trace").get<double>(), first.at("gauge_fix_link_trace").get<double>(), 1e-13);

  EXPECT_THAT(run(job + "--gauge-fix landau").output, testing::HasSubstr("skipped    1 of 1"));
  EXPECT_THAT(run(job + "--gauge-fix landau --mass 1").output, testing::HasSubstr("holds this field already"));
  for (const char* other : {"", "--gauge-fix coulomb"})
    expect_failure(run(job + other), 1, "holds another gauge field");
  expect_failure(run(kFixingChain + "--gauge-fix landau --save-gauge unfixed.h5"), 1, "the stored origin is");
}

TEST_F(GaugeFixingProgram, ResumesAChainWithoutItsFixedLinks) {
  const std::string job = kFixingChain + "--gauge-fix coulomb --save-gauge ";
  report(job + "'whole{}.h5' --configs 2");
  report(job + "'resumed{}.h5'");
  report(job + "'resumed{}.h5' --configs 2");
  EXPECT_TRUE(read_complex(path("resumed10.h5"), "gauge") == read_complex(path("whole10.h5"), "gauge"));
}

TEST_F(GaugeFixingProgram, RecordsTheGaugeAndNeverMixesGauges) {
  const std::string job = kFixingChain + "--mass 0.5 --source wall:0 --output out ";
  const Json first = report(job + "--gauge-fix coulomb --save-gauge fixed.h5");
  EXPECT_EQ(first.at("gauge_fix"), "coulomb");
  EXPECT_EQ(ResultFile(path("out/" + list_files("out").at(0))).read_text("gauge_fix"), "coulomb");
  const Json resumed = report(job + "--gauge-fix coulomb --save-gauge fixed.h5");
  EXPECT_EQ(get_first_solve(resumed)["status"], "skipped");
  EXPECT_EQ(resumed["configurations"][0].at("gauge_fix_sweeps"), first["configurations"][0].at("gauge_fix_sweeps"));
  for (const char* other : {"", "--gauge-fix landau", "--gauge-fix coulomb --gauge-fix-tol 1e-8"})
    expect_failure(run(job + other), 1, "results of other parameters");
}

TEST_F(GaugeFixingProgram, FailsWithoutConvergence) {
  expect_failure(run(kFixingChain + "--gauge-fix landau --gauge-fix-sweeps 3 --save-gauge fixed.h5"), 1,
                 "--gauge-fix-sweeps 3");
  EXPECT_FALSE(std::filesystem::exists(path("fixed.h5")));
  expect_failure(run(kFixingChain + "--mass 1 --gauge-fix-tol 1e-8"), 2, "need --gauge-fix");
}

}  // namespace
}  // namespace invert::test
