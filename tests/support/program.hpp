// Runs the invert program as a user would, in a temporary directory.
#pragma once

#include <complex>
#include <nlohmann/json.hpp>

#include "tests/support/temporary_directory.hpp"

namespace invert::test {

using Json = nlohmann::json;

struct ProcessResult {
  int exit_code;
  std::string output;
  std::vector<std::string> messages;  // invert's lines on standard error
};

class Program : public TemporaryDirectoryTest {
 protected:
  // A job that hangs is killed, with exit code 124.
  ProcessResult launch(const std::string& command) const;
  ProcessResult run(const std::string& flags, int ranks = 1) const;
  // Expects success, and returns the report.
  Json report(const std::string& flags, int ranks = 1) const;
  // The paths of the files below `directory` with this extension, relative to it and sorted.
  std::vector<std::string> list_files(const std::string& directory, const std::string& extension = ".h5") const;
  // Expects this exit code and a single message, which contains `substring`.
  static void expect_failure(const ProcessResult& result, int exit_code, const std::string& substring);

  static std::string get_binary_path(const char* name);
  static std::string get_program() { return get_binary_path("invert"); }
  static std::string get_mpirun(int ranks);
  // The value of --mca osc with which this Open MPI supports windows between hosts.
  static std::string get_osc_components();
};

// These read all complex or real values of `dataset` in the file `path`.
std::vector<std::complex<double>> read_complex(const std::string& path, const std::string& dataset);
std::vector<double> read_reals(const std::string& path, const std::string& dataset);

const Json& get_first_solve(const Json& report);
void expect_same_pion(const Json& solve, const Json& expected, double relative_error);

}  // namespace invert::test
