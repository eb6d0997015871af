// Gauge files, through the program: writing, reading, and rejecting invalid ones.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <complex>

#include "io/hdf5.hpp"
#include "tests/support/program.hpp"

namespace invert::test {
namespace {

using hdf5::Handle;
using testing::HasSubstr;

class GaugeFile : public Program {
 protected:
  using Links = std::vector<std::complex<double>>;
  static constexpr std::size_t kSliceSites = std::size_t{4} * 6 * 4;
  static constexpr std::size_t kSiteEntries = 36;
  static inline const std::vector<hsize_t> kShape{8, 4, 6, 4, 4, 3, 3};
  static inline const std::string kFieldFlags = "--lattice 4 6 4 8 --beta 5.8 --sweeps 2 ";

  // Saves the field as valid.h5, and returns its links.
  Links generate_links() const {
    EXPECT_EQ(run(kFieldFlags + "--save-gauge valid.h5").exit_code, 0);
    return read_complex(path("valid.h5"), "gauge");
  }

  // Writes a file as another program would, without attributes.
  void write_links(const std::string& name, const Links& links, hid_t real = H5T_IEEE_F64LE,
                   const std::vector<hsize_t>& shape = kShape, hid_t layout = H5P_DEFAULT) const {
    const Handle file(H5Fcreate(path(name).c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), "create");
    const Handle dataset(H5Dcreate2(file, "gauge", hdf5::make_complex_type(real), hdf5::make_dataspace(shape),
                                    H5P_DEFAULT, layout, H5P_DEFAULT),
                         "create");
    EXPECT_GE(
        H5Dwrite(dataset, hdf5::make_complex_type(H5T_NATIVE_DOUBLE), H5S_ALL, H5S_ALL, H5P_DEFAULT, links.data()), 0);
  }
};

TEST_F(GaugeFile, IsIdenticalOnAnyGridAndReadsBack) {
  const Json generated = report(kFieldFlags + "--save-gauge one.h5 --mass 0.1");
  EXPECT_EQ(run(kFieldFlags + "--save-gauge many.h5 --gridsize 2 1 1 2", 4).exit_code, 0);
  const std::size_t link_bytes = 8 * kSliceSites * kSiteEntries * sizeof(std::complex<double>);
  const auto read_link_bytes = [&](const char* name) {
    const Handle file(H5Fopen(path(name).c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), "open");
    return read(name).substr(H5Dget_offset(Handle(H5Dopen2(file, "gauge", H5P_DEFAULT), "open")), link_bytes);
  };
  EXPECT_TRUE(read_link_bytes("one.h5") == read_link_bytes("many.h5"));

  const Json loaded = report("--load-gauge many.h5 --mass 0.1 --gridsize 1 3 1 1", 3);
  EXPECT_NEAR(loaded["configurations"][0]["plaquette"].get<double>(),
              generated["configurations"][0]["plaquette"].get<double>(), 1e-14);
  expect_same_pion(get_first_solve(loaded), get_first_solve(generated)["pion"], 1e-8);
}

TEST_F(GaugeFile, NeverOverwritesExistingFile) {
  write("existing.h5", "existing data");
  expect_failure(run(kFieldFlags + "--save-gauge existing.h5"), 1, "never replaces");
  EXPECT_EQ(read("existing.h5"), "existing data");
  generate_links();
  expect_failure(run("--load-gauge valid.h5 --mass 0.1 --report ./valid.h5"), 1, "would replace");
}

TEST_F(GaugeFile, MarkovChainRequiresNamePattern) {
  expect_failure(run(kFieldFlags + "--configs 2 --save-gauge same.h5"), 2, "{}");
  const Json chain = report(kFieldFlags + "--configs 2 --skip 1 --save-gauge 'cfg{}.h5'");
  const Json loaded = report("--load-gauge 'cfg*.h5' --save-gauge 'copy-{}.h5'");
  EXPECT_EQ(loaded["configurations"][1]["name"], "cfg3.h5");
  EXPECT_EQ(loaded["configurations"][1]["plaquette"], chain["configurations"][1]["plaquette"]);
  EXPECT_TRUE(std::filesystem::exists(path("copy-cfg2.h5")));
}

TEST_F(GaugeFile, ReadsCompressedBigEndianSinglePrecision) {
  const Handle layout(H5Pcreate(H5P_DATASET_CREATE), "describe");
  const std::vector<hsize_t> chunk{3, 2, 6, 4, 4, 3, 3};
  H5Pset_chunk(layout, static_cast<int>(chunk.size()), chunk.data());
  H5Pset_deflate(layout, 1);
  write_links("single.h5", generate_links(), H5T_IEEE_F32BE, kShape, layout);
  expect_same_pion(get_first_solve(report("--load-gauge single.h5 --mass 0.1", 2)),
                   get_first_solve(report("--load-gauge valid.h5 --mass 0.1"))["pion"], 1e-6);
  expect_failure(run("--load-gauge single.h5 --mass 0.1 --recon 12"), 1, "--recon 12 would change these links");
}

TEST_F(GaugeFile, ReadsAnyChunkShapeAndFilter) {
  const Links links = generate_links();
  const std::vector<std::vector<hsize_t>> chunks{{3, 3, 4, 3, 3, 2, 2}, {1, 4, 6, 4, 4, 3, 3}, {8, 1, 5, 4, 1, 3, 1}};
  for (int filters = 0; filters < 6; ++filters) {
    const Handle layout(H5Pcreate(H5P_DATASET_CREATE), "describe");
    H5Pset_chunk(layout, static_cast<int>(kShape.size()), chunks[filters % chunks.size()].data());
    if ((filters & 1) != 0) H5Pset_shuffle(layout);
    if ((filters & 6) != 0) H5Pset_deflate(layout, 1);
    if ((filters & 4) != 0) H5Pset_fletcher32(layout);
    write_links(fmt::format("chunked{}.h5", filters), links, H5T_IEEE_F64LE, kShape, layout);
  }
  ASSERT_EQ(run("--load-gauge 'chunked*.h5' --save-gauge 'one-{}.h5'").exit_code, 0);
  ASSERT_EQ(run("--load-gauge 'chunked*.h5' --save-gauge 'many-{}.h5' --gridsize 2 1 1 2", 4).exit_code, 0);
  for (int filters = 0; filters < 6; ++filters) {
    for (const char* ranks : {"one", "many"})
      EXPECT_TRUE(read_complex(path(fmt::format("{}-chunked{}.h5", ranks, filters)), "gauge") == links) << filters;
  }

  std::string bytes = read("chunked2.h5");
  bytes[bytes.size() / 2] ^= 1;
  write("flipped.h5", bytes);
  expect_failure(run("--load-gauge flipped.h5 --mass 0.1"), 1, "chunk cannot be decoded");
}

// A writer of unit links may set only the diagonals, and leave the other chunks to the fill value.
TEST_F(GaugeFile, ReadsUnwrittenChunksAsZeros) {
  {
    const Handle layout(H5Pcreate(H5P_DATASET_CREATE), "describe");
    const hdf5::Shape chunk{8, 4, 6, 4, 4, 1, 1};
    H5Pset_chunk(layout, static_cast<int>(chunk.size()), chunk.data());
    H5Pset_deflate(layout, 1);
    const Handle file(H5Fcreate(path("unit.h5").c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), "create");
    const Handle type = hdf5::make_complex_type(H5T_NATIVE_DOUBLE);
    const Handle space = hdf5::make_dataspace(kShape);
    const Handle dataset(H5Dcreate2(file, "gauge", type, space, H5P_DEFAULT, layout, H5P_DEFAULT), "create");
    const Links ones(hdf5::get_element_count(chunk), 1);
    for (hsize_t row = 0; row < 3; ++row) {
      const hdf5::Shape start{0, 0, 0, 0, 0, row, row};
      H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, chunk.data(), nullptr);
      ASSERT_GE(H5Dwrite(dataset, type, hdf5::make_dataspace(chunk), space, H5P_DEFAULT, ones.data()), 0);
    }
  }
  EXPECT_EQ(report("--load-gauge unit.h5 --mass 0.5")["configurations"][0]["plaquette"], 1);
}

// HDF5 1.10 trusts the sizes of an attribute's parts and of a chunk, and reads far past its buffers.
TEST_F(GaugeFile, SkipsFilesWhoseMetadataCrashHdf5) {
  const Handle layout(H5Pcreate(H5P_DATASET_CREATE), "describe");
  H5Pset_chunk(layout, static_cast<int>(kShape.size()), kShape.data());
  H5Pset_fletcher32(layout);
  write_links("summed.h5", generate_links(), H5T_IEEE_F64LE, kShape, layout);
  std::string checksummed = read("summed.h5");
  constexpr std::size_t kNodeHeaderBytes = 24;  // the first chunk's size follows
  checksummed.replace(checksummed.find("TREE\1") + kNodeHeaderBytes, 4, std::string("\1\0\0\0", 4));
  write("damaged-chunk.h5", checksummed);

  const std::string bytes = read("valid.h5");
  const std::size_t name = bytes.find("invert_format_version");
  ASSERT_NE(name, std::string::npos);
  for (const std::size_t size_field : {2, 4, 6}) {
    std::string damaged = bytes;
    damaged[name - size_field + 1] = '\xff';
    write(fmt::format("damaged{}.h5", size_field), damaged);
  }
  const ProcessResult result = run("--load-gauge 'damaged*.h5' valid.h5 --mass 0.1 --report r.json", 2);
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.messages, testing::Each(HasSubstr("damaged")));
  EXPECT_EQ(Json::parse(read("r.json"))["configurations"][4]["solves"][0]["status"], "converged");
}

TEST_F(GaugeFile, AppliesAntiperiodicSignOnce) {
  Links links = generate_links();
  for (std::size_t site = 7 * kSliceSites; site < 8 * kSliceSites; ++site) {
    for (std::size_t entry = 27; entry < kSiteEntries; ++entry) links[site * kSiteEntries + entry] *= -1;
  }
  write_links("signed.h5", links);
  for (const std::string flags : {"--recon 12", "--recon 18 --fermion-t-boundary periodic"}) {
    const Json expected = get_first_solve(report("--load-gauge valid.h5 --mass 0.1 " + flags))["pion"];
    expect_same_pion(get_first_solve(report("--load-gauge signed.h5 --mass 0.1 " + flags, 2)), expected, 1e-8);
    EXPECT_THAT(read("stdout"), HasSubstr("holds the antiperiodic sign"));
  }
}

TEST_F(GaugeFile, ReportsInvalidLinkAndSkipsFile) {
  Links links = generate_links();
  links[(6 * kSliceSites + 1) * kSiteEntries + 9] = std::nan("");
  write_links("nan.h5", links);
  expect_failure(run("--load-gauge nan.h5 valid.h5 --mass 0.1 --report r.json", 4), 1,
                 "y link at site (1,0,0,6) holds a NaN");
  const Json configurations = Json::parse(read("r.json"))["configurations"];
  EXPECT_TRUE(configurations[0].contains("error"));
  EXPECT_EQ(configurations[1]["solves"][0]["status"], "converged");
}

TEST_F(GaugeFile, ReportsCauseOfCorruption) {
  const Links links = generate_links();
  std::string bytes = read("valid.h5");
  write("short.h5", bytes.substr(0, bytes.size() / 2));
  bytes[bytes.size() / 2 / sizeof(double) * sizeof(double)] ^= 1;  // the last bit of one number
  write("flipped.h5", bytes);
  write("text.h5", "not a gauge field");
  write_links("shape.h5", links, H5T_IEEE_F64LE, {4, 8, 4, 6, 4, 3, 3, 1});
  write_links("integers.h5", links, H5T_STD_I32LE);
  for (const auto& [name, substring] : {std::pair{"short.h5", "truncated"},
                                        {"flipped.h5", "checksum"},
                                        {"text.h5", "not an HDF5, ILDG"},
                                        {"shape.h5", "must be (nt, nz, ny, nx, 4, 3, 3)"},
                                        {"integers.h5", "two floats"}}) {
    expect_failure(run(std::string("--mass 0.1 --load-gauge ") + name), 1, substring);
  }
  expect_failure(run("--mass 0.1 --load-gauge valid.h5 --lattice 4 4 4 4"), 2, "the gauge file holds 4x6x4x8");
}

TEST_F(GaugeFile, ReadsHdf5NativeComplexType) {
#if H5_VERSION_GE(2, 0, 0)
  const Links links = generate_links();
  for (const auto& [type, error] : {std::pair{H5T_COMPLEX_IEEE_F64LE, 1e-12}, {H5T_COMPLEX_IEEE_F32BE, 1e-6}}) {
    {
      const Handle file(H5Fcreate(path("native.h5").c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), "create");
      const Handle dataset(
          H5Dcreate2(file, "gauge", type, hdf5::make_dataspace(kShape), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
          "create");
      ASSERT_GE(H5Dwrite(dataset, H5T_COMPLEX_IEEE_F64LE, H5S_ALL, H5S_ALL, H5P_DEFAULT, links.data()), 0);
    }
    const Json expected = get_first_solve(report("--load-gauge valid.h5 --mass 0.1"))["pion"];
    expect_same_pion(get_first_solve(report("--load-gauge native.h5 --mass 0.1")), expected, error);
  }
#else
  GTEST_SKIP() << "requires HDF5 2";
#endif
}

}  // namespace
}  // namespace invert::test
