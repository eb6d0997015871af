// The documented commands with the analysis script, and results of earlier releases.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/program.hpp"

namespace invert::test {
namespace {

class Analysis : public Program {
 protected:
  ProcessResult run_analysis(const std::string& arguments) const {
    return launch(fmt::format("'{}/scripts/analyse.py' {}", INVERT_SOURCE, arguments));
  }
};

// Returns the indented lines of `page` that call invert or analyse.py.
std::vector<std::string> read_commands(const std::string& page) {
  std::vector<std::string> commands;
  std::ifstream text(INVERT_SOURCE "/" + page);
  for (std::string line; std::getline(text, line);) {
    const bool is_command = line.starts_with("    ") && (line.find("build/invert ") != std::string::npos ||
                                                         line.find("analyse.py") != std::string::npos);
    if (is_command && line.find('#') == std::string::npos) commands.push_back(line);
  }
  return commands;
}

TEST_F(Analysis, ReadmeAndTutorialCommandsSucceed) {
  std::vector<std::string> commands;
  for (const char* page : {"README.md", "docs/tutorial.md"}) {
    for (std::string command : read_commands(page)) {
      constexpr std::string_view kLargeLattice = "12 12 12 24";
      if (command.contains(kLargeLattice))
        command.replace(command.find(kLargeLattice), kLargeLattice.size(), "4 4 4 16");
      commands.push_back(command);
    }
  }
  for (const std::string& command : read_commands("docs/spectrum.md")) {
    const bool is_large = command.find("--output tutorial") != std::string::npos;
    commands.push_back(command + (is_large ? " --lattice 4 4 4 32 --sweeps 10 --skip 2 --configs 3" : ""));
  }
  ASSERT_EQ(commands.size(), 11);
  const std::string preamble = fmt::format(
      "set -e\nmkdir -p build light\nln -sf {} build/\nln -sf '{}/inputs' .\nmpirun() {{ {} \"$@\"; }}\n"
      "scripts/analyse.py() {{ '{}/scripts/analyse.py' \"$@\"; }}\n",
      get_program(), INVERT_SOURCE, get_binary_path("test_mpirun"), INVERT_SOURCE);
  for (const std::string& command : commands) {
    write("step.sh", preamble + command);
    EXPECT_EQ(launch("bash step.sh").exit_code, 0) << command << "\n" << read("stderr");
  }
}

// tests/format_1 holds what release 0.2.0 wrote for these commands. It must never be regenerated.
TEST_F(Analysis, ReadsFormatVersion1) {
  std::filesystem::copy(INVERT_SOURCE "/tests/format_1", path(""), std::filesystem::copy_options::recursive);
  const std::string job =
      "--load-gauge 'cfg*.h5' --mass 0.1 --clover-csw 1 --source gauss:0,1,0,2:1.0:2 --save-propagator --output ";
  const Json stored = report(job + "results");
  EXPECT_EQ(get_first_solve(stored)["status"], "skipped");
  expect_same_pion(get_first_solve(report(job + "fresh")), get_first_solve(stored)["pion"], 1e-8);

  int compared_count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path("results"))) {
    if (entry.path().extension() != ".h5") continue;
    for (const char* name : {"mesons", "axial_pseudoscalar", "pseudoscalar_axial", "nucleon", "propagators/0"}) {
      const auto expected = read_complex(entry.path(), name);
      const auto actual = read_complex(path("fresh") / entry.path().lexically_relative(path("results")), name);
      ASSERT_EQ(expected.size(), actual.size());
      for (std::size_t i = 0; i < expected.size(); ++i) ASSERT_LT(std::abs(expected[i] - actual[i]), 1e-9) << name;
      ++compared_count;
    }
  }
  EXPECT_EQ(compared_count, 10);
  EXPECT_EQ(run_analysis("results").exit_code, 0) << read("stderr");
}

}  // namespace
}  // namespace invert::test
