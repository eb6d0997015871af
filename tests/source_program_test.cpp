// The program's sources from files and at random positions.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "io/hdf5.hpp"
#include "tests/support/program.hpp"

namespace invert::test {
namespace {

using testing::HasSubstr;
using Values = std::vector<std::complex<double>>;

class SourceProgram : public Program {
 protected:
  static constexpr std::size_t kSiteSize = 144;
  static constexpr std::size_t kVolume = std::size_t{4} * 4 * 4 * 8;

  static std::string make_job() { return "--lattice 4 4 4 8 --beta 5.7 --sweeps 2 --mass 0.3 "; }

  // Adds `value` times the unit matrix in spin and colour.
  static void add_unit_matrix(Values& values, std::size_t site, std::complex<double> value) {
    for (std::size_t i = 0; i < 12; ++i) values[site * kSiteSize + i / 3 * 45 + i % 3 * 4] += value;
  }

  static Values make_point(std::size_t site, std::complex<double> value = 1) {
    Values values(kVolume * kSiteSize);
    add_unit_matrix(values, site, value);
    return values;
  }

  // In single precision with `is_qdp`, and with the nested array types of QDP++.
  void write_source(const std::string& name, const Values& values, bool is_qdp = false, hsize_t nt = 8) const {
    const hdf5::Handle file(H5Fcreate(path(name).c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), "create");
    const auto make_type = [&](hid_t real) {
      if (!is_qdp) return hdf5::make_complex_type(real);
      const hdf5::Handle colour(H5Tarray_create2(hdf5::make_complex_type(real), 2, hdf5::Shape{3, 3}.data()), "type");
      return hdf5::Handle(H5Tarray_create2(colour, 2, hdf5::Shape{4, 4}.data()), "type");
    };
    hdf5::Shape shape{nt, 4, 4, 4, 4, 4, 3, 3};
    if (is_qdp) shape.resize(4);
    const hdf5::Handle dataset(H5Dcreate2(file, "b", make_type(is_qdp ? H5T_IEEE_F32BE : H5T_IEEE_F64LE),
                                          hdf5::make_dataspace(shape), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                               "create");
    hdf5::check(H5Dwrite(dataset, make_type(H5T_NATIVE_DOUBLE), H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()), "write");
  }

  Values solve(const std::string& flags, const std::string& directory, int ranks = 1) const {
    report(fmt::format("{} --output {} --save-propagator", flags, directory), ranks);
    return read_complex(path(directory + "/" + list_files(directory).at(0)), "propagators/0");
  }

  static void expect_near(const Values& actual, const Values& expected) {
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) ASSERT_LT(std::abs(actual[i] - expected[i]), 1e-9) << i;
  }

  std::vector<std::int64_t> read_position(const std::string& name) const {
    const hdf5::Handle attribute(H5Aopen(hdf5::open_file(path(name)), "source_position", H5P_DEFAULT), "open");
    std::vector<std::int64_t> position(4);
    hdf5::check(H5Aread(attribute, H5T_NATIVE_INT64, position.data()), "read");
    return position;
  }
};

TEST_F(SourceProgram, FileOnTwoSlicesGivesTheSumOfTwoPropagators) {
  const std::complex<double> weight(0.5, -2);
  Values source = make_point(1 + 4 * (2 + 4 * (3 + 4 * 5)), weight);
  add_unit_matrix(source, 0, 1);
  Values expected = solve(make_job() + "--source point:0,0,0,0", "first");
  const Values second = solve(make_job() + "--source point:1,2,3,5", "second");
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] += weight * second[i];
  write_source("plain.h5", source);
  write_source("beta5.7.2.qdp", source, true);
  expect_near(solve(make_job() + "--source file:plain.h5 --nsrc-tile 5", "plain"), expected);
  expect_near(solve(make_job() + "--source 'file:{}.qdp:b' --gridsize 2 1 1 2", "qdp", 4), expected);
}

// On the free field, the source below is M applied to a wall, so the solution cancels on all other slices.
TEST_F(SourceProgram, SolutionMayVanishOnSlicesOfTheSource) {
  const std::string job = "--lattice 4 4 4 8 --unit-gauge --fermion-t-boundary periodic --mass 0.3 ";
  // A source that is constant in space has only the hops in time. The DeGrand-Rossi g_t exchanges spins s and s + 2.
  Values source(kVolume * kSiteSize);
  Values expected(source.size());
  for (std::size_t site = 0; site < 64; ++site) {
    add_unit_matrix(expected, 64 + site, 1);
    add_unit_matrix(source, 64 + site, 1.3);
    for (const std::size_t t : {0, 2}) {
      add_unit_matrix(source, 64 * t + site, -0.5);
      for (std::size_t i = 0; i < 12; ++i)
        source[(64 * t + site) * kSiteSize + (i / 3 * 4 + (i / 3 + 2) % 4) * 9 + i % 3 * 4] = t == 0 ? 0.5 : -0.5;
    }
  }
  write_source("b.h5", source);
  expect_near(solve(job + "--source file:b.h5", "out"), expected);
}

TEST_F(SourceProgram, SavedPropagatorIsASource) {
  const Values first = solve(make_job(), "first");
  write_source("copy.h5", first);
  expect_near(solve(make_job() + "--source file:first/beta5.7.2/point_0_0_0_0.h5", "saved", 2),
              solve(make_job() + "--source file:copy.h5", "copy"));
}

TEST_F(SourceProgram, ChangedFileIsNotTakenForAFinishedTask) {
  const std::string job = make_job() + "--source file:b.h5 --output out";
  write_source("b.h5", make_point(0));
  report(job);
  write_source("b.h5", make_point(0), true);
  EXPECT_EQ(get_first_solve(report(job))["status"], "skipped");
  write_source("b.h5", make_point(1));
  expect_failure(run(job, 2), 1, "other values than b.h5 holds now");
  expect_failure(run(job + " --momentum 1,0,0"), 1, "other values than b.h5 holds now");
  std::filesystem::remove(path("b.h5"));
  EXPECT_EQ(get_first_solve(report(job))["status"], "skipped");
}

TEST_F(SourceProgram, InvalidFileIsNamedAndOtherSourcesAreSolved) {
  write_source("nan.h5", make_point(300, std::nan("")));
  write_source("zero.h5", make_point(0, 0));
  write_source("short.h5", make_point(0), false, 4);
  write("text.h5", "text");
  for (const auto& [source, cause] : {std::pair{"nan.h5", "NaN or an infinity at t = 4"},
                                      {"zero.h5", "zero everywhere"},
                                      {"short.h5", "but must be (8, 4, 4, 4, 4, 4, 3, 3)"},
                                      {"text.h5", "not an HDF5 file"},
                                      {"zero.h5:c", "open the dataset c"},
                                      {"absent.h5", "absent.h5"}}) {
    const std::string job = make_job() + fmt::format("--output out --source file:{} point:0,0,0,0", source);
    expect_failure(run(job + " --dry-run"), 1, cause);
    expect_failure(run(job, 2), 1, cause);
    EXPECT_THAT(list_files("out"), testing::ElementsAre(HasSubstr("point_0_0_0_0")));
  }
}

TEST_F(SourceProgram, CompressedFileIsReadUnlessAChunkIsShort) {
  const auto write_compressed = [&](bool is_damaged) {
    const hdf5::Handle file(H5Fcreate(path("b.h5").c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), "create");
    const hdf5::Handle layout(H5Pcreate(H5P_DATASET_CREATE), "create");
    H5Pset_chunk(layout, 8, hdf5::Shape{3, 4, 2, 4, 4, 4, 3, 3}.data());
    H5Pset_deflate(layout, 1);
    const hdf5::Handle dataset(
        H5Dcreate2(file, "b", hdf5::make_complex_type(H5T_IEEE_F32LE), hdf5::make_dataspace({8, 4, 4, 4, 4, 4, 3, 3}),
                   H5P_DEFAULT, layout, H5P_DEFAULT),
        "create");
    hdf5::check(H5Dwrite(dataset, hdf5::make_complex_type(H5T_NATIVE_DOUBLE), H5S_ALL, H5S_ALL, H5P_DEFAULT,
                         make_point(0).data()),
                "write");
    constexpr std::array<unsigned char, 9> kOneZeroByte{0x78, 0x9c, 0x63, 0, 0, 0, 1, 0, 1};
    if (!is_damaged) return;
    hdf5::check(
        H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, hdf5::Shape(8).data(), kOneZeroByte.size(), kOneZeroByte.data()),
        "write");
  };
  write_compressed(false);
  expect_same_pion(get_first_solve(report(make_job() + "--source file:b.h5", 2)),
                   get_first_solve(report(make_job()))["pion"], 1e-8);
  write_compressed(true);
  expect_failure(run(make_job() + "--source file:b.h5"), 1, "chunk");
}

TEST_F(SourceProgram, FileIsRelativeToTheInputFile) {
  std::filesystem::create_directory(path("project"));
  write_source("project/b.h5", make_point(0));
  write("project/input.toml", "source = ['file:b.h5']\n");
  expect_same_pion(get_first_solve(report(make_job() + "project/input.toml")),
                   get_first_solve(report(make_job()))["pion"], 1e-8);
}

TEST_F(SourceProgram, RandomPositionDependsOnlyOnSeedFieldAndDraw) {
  const std::string job = make_job() + "--configs 3 --skip 1 --source point:random point:random:1 z2:random ";
  report(job + "gauss:random:1:2 --output one");
  report(job + "--output two", 2);
  std::set<std::vector<std::int64_t>> positions;
  for (const std::string& name : list_files("two")) {
    EXPECT_EQ(read_position("two/" + name), read_position("one/" + name)) << name;
    positions.insert(read_position("two/" + name));
  }
  EXPECT_GE(positions.size(), 7);
  const auto x = read_position("one/beta5.7.2/point_random.h5");
  EXPECT_EQ(read_position("one/beta5.7.2/gauss_random_1.0_2.h5"), x);
  expect_same_pion(
      get_first_solve(report(make_job() + "--source point:random")),
      get_first_solve(report(make_job() + fmt::format("--source point:{},{},{},{}", x[0], x[1], x[2], x[3])))["pion"],
      1e-12);
}

TEST_F(SourceProgram, RandomPositionAvoidsOpenBoundaries) {
  std::string job = "--lattice 2 2 2 6 --unit-gauge --mass 1 --fermion-t-boundary open --output out --source";
  for (int draw = 0; draw < 30; ++draw) job += fmt::format(" point:random:{}", draw);
  report(job);
  std::set<std::int64_t> slices;
  for (const std::string& name : list_files("out")) slices.insert(read_position("out/" + name)[3]);
  EXPECT_THAT(slices, testing::ElementsAre(1, 2, 3, 4));
}

}  // namespace
}  // namespace invert::test
