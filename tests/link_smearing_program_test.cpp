// --link-smearing and --source-link-smearing, from the flags to the stored results.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "app/options/link_smearing_flags.hpp"
#include "io/result_file.hpp"
#include "tests/support/program.hpp"

namespace invert::test {
namespace {

using testing::HasSubstr;

const std::string kSmearingJob = "--lattice 4 4 4 8 --beta 6.0 --sweeps 5 --mass 0.2 --clover-csw 1 ";

Options parse_smearing_flag(const std::string& flag, const std::string& value) {
  return std::get<Options>(parse_options({"--lattice", "4", "4", "4", "4", flag, value}));
}

TEST(LinkSmearingFlags, HaveACanonicalForm) {
  for (const auto& [given, expected] : {std::pair{"STOUT:0.10:06", "stout:0.1:6"},
                                        {"ape:25e-1:2:Spatial", "ape:2.5:2:spatial"},
                                        {"hyp:1.0:1:.5:1", "hyp:1:1:0.5:1"},
                                        {"hex:0.95:0.76:0.38:2", "hex:0.95:0.76:0.38:2"},
                                        {"none", "none"}})
    EXPECT_EQ(format_link_smearing(parse_smearing_flag("--link-smearing", given).link_smearing), expected);
  const Options options = parse_smearing_flag("--source-link-smearing", "ape:2.5:1");
  EXPECT_EQ(format_link_smearing(options.source_link_smearing), "ape:2.5:1:spatial");
  EXPECT_THAT(options.notes, testing::ElementsAre(HasSubstr("--source-link-smearing has no effect")));
}

TEST(LinkSmearingFlags, RejectInvalidValuesWithTheReason) {
  const auto expect_rejection = [](const char* flag, const char* value, const char* reason) {
    EXPECT_THAT([&] { parse_smearing_flag(flag, value); },
                testing::ThrowsMessage<UsageError>(testing::AllOf(HasSubstr(flag), HasSubstr(reason))));
  };
  for (const char* value : {"stout", "stout:0.1", "stout:0.1:1.5", "stout:0.1:1:temporal", "hyp:0.75:1", "flow:0.1:1"})
    expect_rejection("--link-smearing", value, "is not a link smearing");
  for (const auto& [value, reason] : {std::pair{"stout:-0.1:1", "RHO is -0.1, but must be from 0 to 1"},
                                      {"stout:nan:1", "RHO is nan"},
                                      {"stout:2:1", "RHO is 2"},
                                      {"ape:inf:1", "FACTOR is inf"},
                                      {"ape:2.5:0", "STEPS is 0"},
                                      {"stout:0.1:10001", "STEPS is 10001"},
                                      {"hex:0.9:1.5:0.3:1", "A2 is 1.5"},
                                      {"hyp:0.75:0.6:0.3:1:spatial", "only stout and ape can be spatial"}})
    expect_rejection("--link-smearing", value, reason);
  expect_rejection("--source-link-smearing", "hyp:0.75:0.6:0.3:1", "use stout or ape");
  expect_rejection("--gauge-smear", "true", "give --link-smearing");
}

class LinkSmearingProgram : public Program {
 protected:
  std::string get_result_path(const std::string& directory) const {
    return path(directory + "/" + list_files(directory).at(0));
  }

  // The pion at rest on the time slice of the source, from a new directory. Sink 0 is a point, and 1 is Gaussian.
  std::array<double, 2> measure_sink_pions(const std::string& flags) const {
    constexpr std::size_t kSliceCount = 8;
    std::filesystem::remove_all(path("out"));
    report(kSmearingJob + "--sink point gauss:1.5:4 --output out " + flags);
    const auto mesons = read_complex(get_result_path("out"), "mesons");
    return {mesons.at(15 * kSliceCount).real(), mesons.at(31 * kSliceCount).real()};
  }
};

TEST_F(LinkSmearingProgram, AllMethodsAndGridsAgree) {
  const std::string job = kSmearingJob + "--link-smearing hyp:0.75:0.6:0.3:1 --source-link-smearing stout:0.1:2 " +
                          "--source gauss:1,0,3,5:1.5:4 --inv-type ";
  const Json expected = get_first_solve(report(job + "cg"))["pion"];
  for (const auto& [method, rank_count] : {std::pair{"bicgstab", 2}, {"mg", 1}}) {
    const Json solve = get_first_solve(report(job + method, rank_count));
    EXPECT_EQ(solve["inv_type"], method);
    expect_same_pion(solve, expected, 1e-8);
  }
}

TEST_F(LinkSmearingProgram, EachFlagSmearsOnlyItsOwnLinks) {
  const auto unsmeared = measure_sink_pions("");
  const auto smeared_sink = measure_sink_pions("--source-link-smearing ape:2.5:2");
  EXPECT_EQ(smeared_sink[0], unsmeared[0]);
  EXPECT_GT(std::abs(smeared_sink[1] / unsmeared[1] - 1), 1e-3);
  const auto smeared_operator = measure_sink_pions("--link-smearing ape:2.5:2:spatial");
  EXPECT_GT(std::abs(smeared_operator[0] / unsmeared[0] - 1), 1e-3);
  // If sinks took the links of the operator, these would be equal.
  const auto both = measure_sink_pions("--link-smearing ape:2.5:2:spatial --source-link-smearing ape:2.5:2");
  EXPECT_EQ(both[0], smeared_operator[0]);
  EXPECT_GT(std::abs(both[1] / smeared_operator[1] - 1), 1e-3);
}

TEST_F(LinkSmearingProgram, SmearsEachConfigurationAndSavesUnsmearedLinks) {
  const std::string smearing =
      "--link-smearing stout:0.1:2 --source-link-smearing ape:2.5:1 --source gauss:0,0,0,0:1:2 ";
  const Json chain = report(kSmearingJob + smearing + "--configs 2 --save-gauge 'cfg{}.h5'")["configurations"][1];
  const Json loaded = report(smearing + "--mass 0.2 --clover-csw 1 --load-gauge cfg10.h5")["configurations"][0];
  for (const char* key : {"plaquette", "smeared_plaquette"})
    EXPECT_NEAR(loaded.at(key).get<double>(), chain.at(key).get<double>(), 1e-14);
  EXPECT_GT(loaded["smeared_plaquette"].get<double>(), loaded["plaquette"].get<double>() + 0.1);
  expect_same_pion(loaded["solves"][0], chain["solves"][0]["pion"], 1e-8);
}

TEST_F(LinkSmearingProgram, RecordsBothSpecificationsAndNeverMixesThem) {
  write("smearing.toml", "link-smearing = 'stout:0.10:2'\nsource-link-smearing = 'ape:2.5:1'\n");
  const std::string job = kSmearingJob + "--source gauss:0,0,0,0:1:2 --output out ";
  const Json first = report(job + "smearing.toml");
  for (const auto& [key, expected] :
       {std::pair{"link_smearing", "stout:0.1:2"}, {"source_link_smearing", "ape:2.5:1:spatial"}}) {
    EXPECT_EQ(first.at(key), expected);
    EXPECT_EQ(ResultFile(get_result_path("out")).read_text(key), expected);
  }
  const Json resumed = report(job + "--link-smearing stout:0.1:2 --source-link-smearing ape:2.5:1:spatial");
  EXPECT_EQ(get_first_solve(resumed)["status"], "skipped");
  EXPECT_EQ(resumed["configurations"][0].at("smeared_plaquette").get<double>(),
            first["configurations"][0].at("smeared_plaquette").get<double>());

  expect_failure(run(job), 1, "'link-smearing = stout:0.1:2', but this run has no such entry");
  expect_failure(run(job + "smearing.toml --link-smearing stout:0.1:3"), 1, "has 'link-smearing = stout:0.1:3'");
  expect_failure(run(job + "smearing.toml --source-link-smearing none"), 1, "'source-link-smearing = ape");
  const std::string unsmeared_job = kSmearingJob + "--output unsmeared ";
  EXPECT_EQ(report(unsmeared_job).at("link_smearing"), "none");
  expect_failure(run(unsmeared_job + "smearing.toml --source wall:0"), 1, "results of other parameters");
}

}  // namespace
}  // namespace invert::test
