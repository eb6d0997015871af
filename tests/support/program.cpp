#include "tests/support/program.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include "comms/mpi_library.hpp"
#include "io/hdf5.hpp"

namespace invert::test {

std::string Program::get_binary_path(const char* name) {
  return fmt::format("'{}'", (std::filesystem::read_symlink("/proc/self/exe").parent_path() / name).string());
}

std::string Program::get_mpirun(int ranks) { return fmt::format("{} -n {}", get_binary_path("test_mpirun"), ranks); }

ProcessResult Program::launch(const std::string& command) const {
  const int status =
      // NOLINTNEXTLINE(bugprone-command-processor): the tests pass shell command lines
      std::system(fmt::format("cd '{}' && timeout 120 {} >stdout 2>stderr </dev/null", path(""), command).c_str());
  ProcessResult result{WEXITSTATUS(status), read("stdout")};
  std::istringstream errors(read("stderr"));
  for (std::string line; std::getline(errors, line);) {
    if (line.starts_with("invert: ")) result.messages.push_back(line);
  }
  return result;
}

ProcessResult Program::run(const std::string& flags, int ranks) const {
  return launch(fmt::format("{} {} {}", ranks > 1 ? get_mpirun(ranks) : "", get_program(), flags));
}

Json Program::report(const std::string& flags, int ranks) const {
  std::filesystem::remove(path("report.json"));
  EXPECT_EQ(run(flags + " --report report.json", ranks).exit_code, 0) << flags << "\n" << read("stderr");
  return Json::parse(read("report.json"));
}

void Program::expect_failure(const ProcessResult& result, int exit_code, const std::string& substring) {
  EXPECT_EQ(result.exit_code, exit_code) << substring;
  EXPECT_THAT(result.messages, testing::ElementsAre(testing::HasSubstr(substring)));
}

std::vector<std::string> Program::list_files(const std::string& directory, const std::string& extension) const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path(directory))) {
    if (entry.path().extension() == extension) names.push_back(entry.path().lexically_relative(path(directory)));
  }
  std::ranges::sort(names);
  return names;
}

std::string Program::get_osc_components() { return query_open_mpi_version() < 5 ? "sm,pt2pt" : "sm,rdma"; }

namespace {

template <class T>
std::vector<T> read_dataset(const std::string& path, const std::string& dataset) {
  const hdf5::Handle file = hdf5::open_file(path);
  const hdf5::Handle data(H5Dopen2(file, dataset.c_str(), H5P_DEFAULT), "open " + dataset);
  std::vector<T> values(H5Dget_storage_size(data) / sizeof(T));
  hdf5::check(H5Dread(data, hdf5::Handle(H5Dget_type(data), "read"), H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()),
              "read");
  return values;
}

}  // namespace

std::vector<std::complex<double>> read_complex(const std::string& path, const std::string& dataset) {
  return read_dataset<std::complex<double>>(path, dataset);
}

std::vector<double> read_reals(const std::string& path, const std::string& dataset) {
  return read_dataset<double>(path, dataset);
}

const Json& get_first_solve(const Json& report) { return report.at("configurations").at(0).at("solves").at(0); }

void expect_same_pion(const Json& solve, const Json& expected, double relative_error) {
  ASSERT_EQ(solve.at("pion").size(), expected.size());
  for (std::size_t t = 0; t < expected.size(); ++t) {
    EXPECT_NEAR(solve["pion"][t].get<double>() / expected[t].get<double>(), 1, relative_error) << "t = " << t;
  }
}

}  // namespace invert::test
