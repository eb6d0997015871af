// No output overwrites or mixes data, and corrupted results are detected.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "io/hdf5.hpp"
#include "tests/support/program.hpp"

namespace invert::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

const std::string kUnitGaugeJob = "--lattice 4 4 4 4 --unit-gauge --mass 0.5 ";
const std::string kGenerateJob = "--lattice 4 4 4 4 --beta 5.7 --sweeps 2 ";

class DataSafety : public Program {
 protected:
  // Zeroes the first 512 bytes of a dataset in the file's `bytes`.
  std::string zero_dataset(const std::string& name, std::string bytes, const char* dataset) const {
    const hdf5::Handle file = hdf5::open_file(write(name, bytes));
    const hdf5::Handle data(H5Dopen2(file, dataset, H5P_DEFAULT), "open");
    const std::size_t size = std::min<std::size_t>(512, H5Dget_storage_size(data));
    return bytes.replace(H5Dget_offset(data), size, size, '\0');
  }
};

TEST_F(DataSafety, ReportOverwritesOnlyReports) {
  ASSERT_EQ(run(kGenerateJob + "--save-gauge cfg.2").exit_code, 0);
  write("other.json", R"({"version": 1})");
  fs::create_symlink("cfg.2", path("link"));
  for (const std::string name : {"cfg.2", "other.json", "link"}) {
    const std::string before = read(name);
    expect_failure(run(kUnitGaugeJob + "--report " + name), 1, "which is not a report");
    EXPECT_TRUE(read(name) == before) << name;
  }
  write("r.json", "");
  for (const int csw : {1, 2}) {
    ASSERT_EQ(run(fmt::format("{} --clover-csw {} --report r.json", kUnitGaugeJob, csw)).exit_code, 0);
    EXPECT_EQ(get_first_solve(Json::parse(read("r.json")))["csw"], csw);
  }
}

TEST_F(DataSafety, WritesReportThroughLinksAndPipes) {
  fs::create_directory(path("links"));
  fs::create_symlink("../target.json", path("links/symbolic"));
  ASSERT_EQ(run(kUnitGaugeJob + "--report links/symbolic").exit_code, 0);
  EXPECT_TRUE(fs::is_symlink(path("links/symbolic")));
  fs::create_hard_link(path("target.json"), path("hard"));
  ASSERT_EQ(run(kUnitGaugeJob + "--clover-csw 2 --report hard").exit_code, 0);
  EXPECT_EQ(get_first_solve(Json::parse(read("target.json")))["csw"], 2);

  const std::string job = get_program() + " " + kGenerateJob + "--configs 3 --mass 0.5 --verbosity silent --report ";
  write("pipe.sh", "set -e\nmkfifo fifo\ncat fifo >piped.json &\n" + job + "fifo\nwait");
  ASSERT_EQ(launch("bash pipe.sh").exit_code, 0) << read("stderr");
  EXPECT_EQ(Json::parse(read("piped.json"))["configurations"].size(), 3);
  EXPECT_EQ(Json::parse(launch(job + "/dev/stdout").output)["configurations"].size(), 3);
}

TEST_F(DataSafety, ConversionComparesChecksums) {
  fs::create_directories(path("h5"));
  for (const std::string seed : {"1", "2"}) {
    fs::create_directories(path(seed));
    ASSERT_EQ(run(fmt::format("{} --seed {} --configs {} --save-gauge '{}/cfg.{{}}'", kGenerateJob, seed, seed, seed))
                  .exit_code,
              0);
  }
  const auto convert = [&](const char* directory) {
    return launch(
        fmt::format("env -C {} {} --load-gauge 'cfg.*' --save-gauge '../h5/{{}}.h5'", directory, get_program()));
  };
  ASSERT_EQ(convert("1").exit_code, 0);
  const std::string converted = read("h5/cfg.2.h5");
  expect_failure(convert("2"), 1, "the file holds another gauge field");
  EXPECT_TRUE(read("h5/cfg.2.h5") == converted);
  EXPECT_THAT(convert("1").output, HasSubstr("skipped    1 of 1"));
  write("1/cfg.2", read("1/cfg.2"));
  EXPECT_THAT(convert("1").output, HasSubstr("holds this field already"));
  write("h5/cfg.2.h5", zero_dataset("copy", converted, "gauge"));
  expect_failure(convert("1"), 1, "checksum mismatch");
}

TEST_F(DataSafety, ConcurrentJobsMaySaveTheSameFields) {
  write("jobs.sh",
        fmt::format("export OMP_NUM_THREADS=1\nfor n in 1 2 3; do {} {} --configs 30 --skip 1 --target cpu "
                    "--save-gauge 'cfg{{}}.h5' & jobs[n]=$!; done\nfor job in ${{jobs[@]}}; do wait $job || exit; done",
                    get_program(), kGenerateJob));
  EXPECT_EQ(launch("bash jobs.sh").exit_code, 0) << read("stderr");
  EXPECT_EQ(list_files("").size(), 30);
  EXPECT_EQ(run(kGenerateJob + "--save-gauge cfg2.h5").exit_code, 0);
  expect_failure(run(kGenerateJob + "--seed 2 --save-gauge cfg2.h5"), 1, "never replaces");
}

TEST_F(DataSafety, RejectsExtensionOfAnotherFormat) {
  expect_failure(run(kGenerateJob + "--save-gauge out.lime"), 2, "writes HDF5");
  EXPECT_FALSE(fs::exists(path("out.lime")));
}

TEST_F(DataSafety, PreservesBracketsInFileNames) {
  ASSERT_EQ(run(kGenerateJob + "--save-gauge '[1]'").exit_code, 0);
  EXPECT_EQ(report("--mass 0.5 --load-gauge '[1]'")["configurations"][0]["name"], "[1]");
  write("in.toml", "mass = 0.5\nload-gauge = '[1]'\noutput = '[a,b]'");
  EXPECT_EQ(report("in.toml")["configurations"][0]["name"], "[1]");
  EXPECT_EQ(list_files("[a,b]").size(), 1);
}

TEST_F(DataSafety, UnwritableStdoutFailsButKeepsResults) {
  for (const std::string redirection : {">/dev/full", ">&-"}) {
    fs::remove_all(path("out"));
    write("job.sh", get_program() + " " + kUnitGaugeJob + "--output out " + redirection);
    expect_failure(launch("bash job.sh"), 1, "cannot write to standard output");
    EXPECT_EQ(list_files("out").size(), 1);
  }
}

TEST_F(DataSafety, ReportsCorruptedDataset) {
  const std::string job = kUnitGaugeJob + "--momentum 1,0,0 --save-propagator --output out";
  ASSERT_EQ(run(job).exit_code, 0);
  const std::string name = "out/" + list_files("out").at(0);
  const std::string intact = read(name);
  for (const char* dataset : {"mesons", "nucleon", "axial_pseudoscalar", "momenta", "kappa", "error_bound"}) {
    write(name, zero_dataset("copy", intact, dataset));
    expect_failure(run(job), 1, fmt::format("is damaged: checksum mismatch in the dataset {}", dataset));
  }
  write(name, zero_dataset("copy", intact, "propagators/0"));
  expect_failure(run(job + " --dry-run", 2), 1, "is damaged: checksum mismatch in the dataset /propagators/0");
  write(name, intact);
  EXPECT_EQ(run(job + " --dry-run", 2).exit_code, 0);
}

// Some sectors lie in the global heap, on which HDF5 1.10 then loops forever.
TEST_F(DataSafety, ReportsZeroedMetadataSector) {
  const std::string job = kUnitGaugeJob + "--output out";
  ASSERT_EQ(run(job).exit_code, 0);
  const std::string name = "out/" + list_files("out").at(0);
  const std::string intact = read(name);
  for (std::size_t sector = 0; sector < 8; ++sector) {
    write(name, std::string(intact).replace(512 * sector, 512, 512, '\0'));
    if (read(name) == intact) continue;
    expect_failure(launch("timeout 30 " + get_program() + " " + job), 1, "is damaged");
  }
}

}  // namespace
}  // namespace invert::test
