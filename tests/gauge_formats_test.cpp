// The formats of other codes, on a lattice whose extents all differ.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "io/checksum.hpp"
#include "io/gauge/reader.hpp"
#include "io/hdf5.hpp"
#include "tests/support/gauge_writers.hpp"
#include "tests/support/program.hpp"

namespace invert::test {
namespace {

using hdf5::Handle;
using std::endian;

constexpr Coord kExtent{4, 2, 12, 8};
const std::string kStaleRecord = make_lime_record("xlf-info", "plaquette = 0.123456");

std::string replace_first(std::string text, const std::string& pattern, const std::string& replacement) {
  return text.replace(text.find(pattern), pattern.size(), replacement);
}

std::string flip_bit(std::string bytes, std::size_t from_end) {
  bytes[bytes.size() - from_end] ^= 1;
  return bytes;
}

class GaugeFormats : public Program {
 protected:
  void SetUp() override {
    Program::SetUp();
    const Json generated = report("--lattice 4 2 12 8 --beta 5.8 --sweeps 2 --target cpu --save-gauge valid.h5");
    field_ = {kExtent, read_complex(path("valid.h5"), "gauge"), generated["configurations"][0]["plaquette"]};
  }

  std::string make_ildg(int bits, const std::string& extra_records = "") const {
    const std::string links = to_lime_payload(field_, bits);
    return make_lime_record(
               "ildg-format",
               fmt::format("<ildg x='><precision>{}</precision><lx> 4 </lx><ly>2</ly><lz>12</lz><lt>8</lt>", bits)) +
           extra_records + make_lime_record("ildg-binary-data", links) + make_checksum_record(field_, links);
  }

  std::string make_scidac(int volumes) const {
    const std::string links = to_lime_payload(field_, 32);
    return make_lime_record("scidac-private-file-xml",
                            fmt::format("<dims>4 2 12 8 </dims><volfmt>{}</volfmt>", volumes)) +
           make_checksum_record(field_, links) + make_lime_record("unknown", "x") +
           make_lime_record("scidac-binary-data", links);
  }

  void write_qdp(const std::string& name, const std::vector<const char*>& datasets) const {
    const Handle file(H5Fcreate(path(name).c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), "create");
    const Handle group(H5Gcreate2(file, "fields", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT), "create");
    const Handle type(H5Tarray_create2(hdf5::make_complex_type(H5T_NATIVE_DOUBLE), 2, hdf5::Shape{3, 3}.data()),
                      "create");
    H5Tcommit2(file, ".ColorMatrixDouble3", type, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    for (const char* dataset : datasets) {
      const Handle links(H5Dcreate2(group, dataset, type, hdf5::make_dataspace({8, 12, 2, 4, 4}), H5P_DEFAULT,
                                    H5P_DEFAULT, H5P_DEFAULT),
                         "create");
      EXPECT_GE(H5Dwrite(links, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, field_.entries.data()), 0);
    }
  }

  void write_pyquda(const std::string& name, std::uint32_t checksum_error) const {
    const Handle file(H5Fcreate(path(name).c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), "create");
    const Handle group(H5Gcreate2(file, "LatticeColorMatrix", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT), "create");
    const Handle type = hdf5::make_complex_type(H5T_NATIVE_DOUBLE);
    for (int mu = 0; const char* axis : {"X", "Y", "Z", "T"}) {
      std::vector<std::complex<double>> entries;
      std::array<std::uint32_t, 2> sums{0, mu == 2 ? checksum_error : 0};
      for (int i = 0; i < 9 * compute_volume(kExtent); ++i) {
        entries.push_back(field_.entries[(i / 9 * 4 + mu) * 9 + i % 9]);
        for (const std::uint32_t word : std::bit_cast<std::array<std::uint32_t, 4>>(entries.back())) {
          sums = {sums[0] ^ std::rotl(word, i / 9 % 29), sums[1] ^ std::rotl(word, i / 9 % 31)};
        }
      }
      const Handle links(H5Dcreate2(group, axis, type, hdf5::make_dataspace({8, 12, 2, 4, 3, 3}), H5P_DEFAULT,
                                    H5P_DEFAULT, H5P_DEFAULT),
                         "create");
      EXPECT_GE(H5Dwrite(links, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, entries.data()), 0);
      hdf5::write_attribute(links, "sum29", fmt::format("{:08x}", sums[0]));
      hdf5::write_attribute(links, "sum31", fmt::format("{:08x}", sums[1]));
      ++mu;
    }
  }

  // A name begins with the bits of precision that the file keeps.
  void write_all_formats() const {
    write("in/32-nersc-two-rows", to_nersc(field_, "IEEE32BIG", endian::big, 2));
    write("in/32-nersc-bare-big", to_nersc(field_, "IEEE32", endian::big, 3));
    write("in/32-nersc-bare-little", to_nersc(field_, "IEEE32", endian::little, 2));
    write("in/64-nersc-bare-little", to_nersc(field_, "IEEE64", endian::little, 3));
    write("in/64-nersc-little", to_nersc(field_, "IEEE64LITTLE", endian::little, 2));
    write("in/32-milc-big", to_milc(field_, endian::big));
    write("in/32-milc-little", to_milc(field_, endian::little));
    write("in/32-ildg", make_ildg(32));
    write("in/64-ildg",
          make_ildg(64, make_lime_record("xlf-info", fmt::format(" plaquette = {:e}\n", field_.plaquette))));
    write("in/64-lime-bare", make_lime_record("ildg-binary-data", to_lime_payload(field_, 64)));
    write("in/32-scidac", make_scidac(0));
    write("in/64-openqcd", to_openqcd(field_));
    write("in/64-ddalphaamg", to_ddalphaamg(field_));
    write("in/64-hirep", to_hirep(field_));
    write("in/64-ildg-stale-plaquette", make_ildg(64, kStaleRecord));
    write_qdp("in/64-qdp", {"u"});
    write_pyquda("in/64-pyquda", 0);
  }

  HostGauge field_;
};

TEST_F(GaugeFormats, ConvertToSameLinksOnAnyGrid) {
  write_all_formats();
  for (const auto& [ranks, grid] : {std::pair{1, "1 1 1 1"}, {3, "1 1 3 1"}, {8, "2 1 2 2"}}) {
    const Json converted =
        report(fmt::format("--load-gauge 'in/*' --gridsize {} --save-gauge '{{}}.{}'", grid, ranks), ranks);
    ASSERT_EQ(converted["configurations"].size(), 17);
    for (const Json& configuration : converted["configurations"]) {
      const std::string name = configuration["name"];
      const auto links = read_complex(path(fmt::format("{}.{}", name, ranks)), "gauge");
      ASSERT_EQ(links.size(), field_.entries.size());
      for (std::size_t i = 0; i < links.size(); ++i) {
        ASSERT_LT(std::abs(links[i] - field_.entries[i]), name.starts_with("32") ? 2e-7 : 1e-15)
            << name << " on " << grid;
      }
    }
  }
}

TEST_F(GaugeFormats, ReadsExtentFromHeader) {
  write_all_formats();
  for (const auto& entry : std::filesystem::directory_iterator(path("in"))) {
    if (entry.path().filename() == "64-lime-bare") continue;
    EXPECT_EQ(open_gauge_file(entry.path(), std::nullopt)->get_header().extent, kExtent) << entry;
  }
  expect_failure(run("--load-gauge in/64-lime-bare --dry-run --mass 0"), 1, "specify them with --lattice");
  EXPECT_EQ(run("--load-gauge in/64-lime-bare --dry-run --mass 0 --dim 4 2 12 4 --gridsize 1 1 1 2", 2).exit_code, 0);
}

// The lattice has more sites than the sample that decides for a physical field.
TEST_F(GaugeFormats, DetectsFormatOfRandomAndUnitLinks) {
  const Coord extent{4, 6, 12, 8};
  for (const std::string links : {"", "--unit-gauge"}) {
    const std::string saved = links.empty() ? "random.h5" : "unit.h5";
    const Json generated = report(fmt::format("--lattice 4 6 12 8 {} --save-gauge {}", links, saved));
    const HostGauge field{extent, read_complex(path(saved), "gauge"), generated["configurations"][0]["plaquette"]};
    for (const auto& [format, bytes] :
         {std::pair{"openQCD", to_openqcd(field)}, {"DDalphaAMG", to_ddalphaamg(field)}}) {
      const std::string file = write("field", bytes);
      if (!links.empty()) expect_failure(run("--load-gauge field --dry-run --mass 0"), 1, "select one with --lattice");
      const GaugeHeader header =
          open_gauge_file(file, links.empty() ? std::nullopt : std::optional(extent))->get_header();
      EXPECT_EQ(header.format, format) << saved;
      EXPECT_EQ(header.extent, extent) << saved;
    }
  }
}

TEST_F(GaugeFormats, ReportsCauseOfCorruption) {
  HostGauge wrong_plaquette = field_;
  wrong_plaquette.plaquette += 1e-4;
  const std::string nersc = to_nersc(field_, "IEEE64BIG", endian::big, 3);
  const std::string milc = to_milc(field_, endian::big);
  write_pyquda("pyquda", 1);
  write_qdp("qdp", {"u", "v"});
  const std::vector<std::pair<std::string, std::string>> cases{
      {flip_bit(nersc, 1), "checksum"},
      {flip_bit(milc, 1), "checksum"},
      {flip_bit(make_ildg(64), 1001), "checksum"},
      {read("pyquda"), "checksum"},
      {to_nersc(wrong_plaquette, "IEEE32", endian::big, 2), "plaquette mismatch"},
      {replace_first(make_ildg(32, kStaleRecord), "scidac-checksum", "unknown-record0"), "plaquette mismatch"},
      {replace_first(make_ildg(32, kStaleRecord), "ildg-format", "not-a-known"), "plaquette mismatch"},
      {to_hirep(wrong_plaquette), "plaquette mismatch"},
      {flip_bit(to_hirep(field_), to_hirep(field_).size() - 3), "HiRep file of 2 colours"},
      {to_hirep(field_).substr(0, 9000), "truncated"},
      {to_openqcd(wrong_plaquette), "plaquette mismatch"},
      {to_ddalphaamg(wrong_plaquette), "plaquette mismatch"},
      {replace_first(nersc, "LABEL", "LINK_TRACE = 0.999999\nLABEL"), "link trace mismatch"},
      {nersc.substr(0, 60), "truncated"},
      {nersc.substr(0, 9000), "truncated"},
      {milc.substr(0, 50), "truncated"},
      {make_ildg(32).substr(0, 9000), "truncated"},
      {to_openqcd(field_).substr(0, 9000), "truncated"},
      {milc + "more", "too long"},
      {replace_first(nersc, "= 8", "= 4000"), "truncated"},
      {replace_first(nersc, "= 8", "= 99999999999"), "an extent must be"},
      {replace_first(nersc, "= 8", "= eight"), "DIMENSION_4"},
      {replace_first(nersc, "SU3", "SU2"), "DATATYPE"},
      {flip_bit(milc, milc.size() - 87), "list of sites"},
      {make_scidac(2), "multi-file"},
      {make_ildg(32) + make_ildg(32), "2 records of links"},
      {read("qdp"), "several gauge fields"},
      {"", "empty"}};
  for (std::size_t i = 0; i < cases.size(); ++i) write(fmt::format("bad/{}", i), cases[i].first);
  const ProcessResult result = run("--load-gauge 'bad/*' valid.h5 --lattice 4 2 12 8 --mass 0.1 --dry-run", 2);
  EXPECT_EQ(result.exit_code, 1);
  ASSERT_EQ(result.messages.size(), cases.size());
  for (std::size_t i = 0; i < cases.size(); ++i)
    EXPECT_THAT(result.messages[i], testing::HasSubstr(cases[i].second)) << i;
}

TEST_F(GaugeFormats, RejectsUnwrittenDataset) {
  {
    const Handle file(H5Fcreate(path("unwritten.h5").c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), "create");
    const Handle links(
        H5Dcreate2(file, "gauge", hdf5::make_complex_type(H5T_NATIVE_DOUBLE),
                   hdf5::make_dataspace({64, 32, 32, 32, 4, 3, 3}), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
        "create");
  }
  expect_failure(run("--load-gauge unwritten.h5 --mass 0.1"), 1, "incomplete");
}

TEST_F(GaugeFormats, RejectsOutOfBoundsCompoundMember) {
  std::string bytes = read("valid.h5");
  bytes.at(bytes.find(std::string("i\0\0\0\0\0\0\0\x08", 9)) + 11) = 0x7f;  // the offset of the member i
  expect_failure(run("--mass 0.1 --load-gauge " + write("damaged.h5", bytes)), 1, "damaged.h5");
}

// The file is sparse: only its last site is written.
TEST_F(GaugeFormats, ReadsSitesBeyondFourGibibytes) {
  const Coord extent{64, 64, 64, 96};
  const std::string small = to_milc(field_, endian::little);
  write("huge",
        small.substr(0, 4) + std::string(reinterpret_cast<const char*>(&extent), sizeof extent) + small.substr(20, 76));
  std::filesystem::resize_file(path("huge"), 96 + 288 * (compute_volume(extent) - 1));
  std::ofstream(path("huge"), std::ios::app) << small.substr(96, 288);
  std::vector<Link> links(std::size_t{kDims} * 16);
  open_gauge_file(path("huge"), std::nullopt)->read({extent, {2, 2, 2, 2}, {62, 62, 62, 94}, 0}, links);
  EXPECT_NEAR(links.back()[8].re, field_.entries[35].real(), 1e-7);
}

// A changed header must be rejected, or leave the links unchanged. HDF5's own parser is out of scope.
TEST_F(GaugeFormats, RandomHeaderCorruptionNeverChangesLinks) {
  write_all_formats();
  const Geometry geometry(kExtent, kExtent, {}, 0);
  std::vector<Link> links(std::size_t{kDims} * geometry.get_volume());
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must be reproducible
  for (const char* name : {"in/32-nersc-bare-little", "in/32-milc-big", "in/32-scidac", "in/32-ildg"}) {
    const GaugeBlock intact = read_gauge_block(path(name), geometry, links);
    const std::string original = read(name);
    for (int trial = 0; trial < 200; ++trial) {
      std::string bytes = original;
      bytes[random() % 90] = static_cast<char>(random());
      try {
        const GaugeBlock block = read_gauge_block(write("damaged", bytes), geometry, links);
        EXPECT_TRUE(block.link_error || block.links_checksum == intact.links_checksum) << name << " " << trial;
      } catch (const std::runtime_error& error) {
        EXPECT_THAT(error.what(),
                    testing::ContainsRegex(
                        "^(truncated|too long|corrupted|invalid|unsupported|unknown format|missing|lattice mismatch)"));
      }
    }
  }
}

TEST_F(GaugeFormats, ValidChecksumOverridesStalePlaquette) {
  write("stale", make_ildg(64, kStaleRecord));
  const Json pion = get_first_solve(report("--mass 0.1 --load-gauge valid.h5"))["pion"];
  expect_same_pion(get_first_solve(report("--mass 0.1 --load-gauge stale", 2)), pion, 1e-8);
  EXPECT_THAT(read("stdout"), testing::HasSubstr("note: plaquette mismatch: header has 0.123456"));
}

TEST_F(GaugeFormats, IgnoresAndRecordsWrongChecksumOnRequest) {
  write("wrong", replace_first(to_nersc(field_, "IEEE64BIG", endian::big, 3), "CHECKSUM=", "CHECKSUM=1\nOLD="));
  const std::string job = "--mass 0.1 --output out --load-gauge wrong valid.h5";
  expect_failure(run(job), 1, "--ignore-gauge-checksum");
  for (const char* status : {"converged", "skipped"}) {
    const Json configurations = report(job + " --ignore-gauge-checksum")["configurations"];
    EXPECT_EQ(configurations[0]["solves"][0]["status"], status);
    EXPECT_EQ(configurations[0]["gauge_checksum_ignored"], true);
    EXPECT_EQ(configurations[1]["gauge_checksum_ignored"], false);
    expect_same_pion(configurations[0]["solves"][0], configurations[1]["solves"][0]["pion"], 1e-12);
  }
}

}  // namespace
}  // namespace invert::test
