// Boundaries, twists and anisotropy, from the flags and the gauge file to the stored results.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "io/result_file.hpp"
#include "tests/support/gauge_writers.hpp"
#include "tests/support/program.hpp"

namespace invert::test {
namespace {

const std::string kActionField = "--lattice 4 4 4 8 --beta 6.0 --sweeps 5 ";
const std::string kAllActionFlags =
    "--mass 0.2 --mu 0.05 --clover-csw 1.1 --clover-csw-t 0.9 --anisotropy 2 --nu 1.1 --theta 0.5 0 -1 "
    "--fermion-t-boundary open --boundary-cf 1.2 ";

class ActionProgram : public Program {
 protected:
  static constexpr std::size_t kSliceCount = 8;

  std::string get_result_path(const std::string& directory) const {
    return path(directory + "/" + list_files(directory).at(0));
  }

  std::vector<double> read_real_attributes(const std::string& directory, const char* name) const {
    const hdf5::Handle file = hdf5::open_file(get_result_path(directory));
    const hdf5::Handle attribute(H5Aopen(file, name, H5P_DEFAULT), "open an attribute");
    std::vector<double> values(H5Aget_storage_size(attribute) / sizeof(double));
    hdf5::check(H5Aread(attribute, H5T_NATIVE_DOUBLE, values.data()), "read an attribute");
    return values;
  }

  // Writes periodic.h5, and the same links as the file `name`, with zero time links on the last slice where z < z_end.
  void write_open_field(const std::string& name, int z_end = 4) const {
    report(kActionField + "--save-gauge periodic.h5");
    HostGauge field{{4, 4, 4, 8}, read_complex(path("periodic.h5"), "gauge")};
    for (std::int64_t site = 7 * 64; site < 7 * 64 + 16 * z_end; ++site)
      std::fill_n(field.entries.begin() + (site * kDims + kTime) * 9, 9, 0);
    write(name, to_milc(field, std::endian::little));
  }

  static void expect_same_open_pion(const Json& solve, const Json& expected) {
    for (std::size_t t = 0; t < kSliceCount; ++t) {
      const double pion = expected.at("pion").at(t);
      EXPECT_LE(std::abs(solve.at("pion").at(t).get<double>() - pion), 1e-6 * pion) << "t = " << t;
      EXPECT_EQ(pion == 0, t >= kSliceCount - 2) << "t = " << t;  // from a source at t = 1
    }
  }
};

TEST_F(ActionProgram, AllMethodsAndGridsAgree) {
  const std::string job = kActionField + kAllActionFlags + "--link-smearing stout:0.1:1 --inv-type ";
  const Json expected = get_first_solve(report(job + "cg"));
  EXPECT_EQ(expected["source"], "point:0,0,0,1");
  for (const auto& [method, grid] : {std::pair{"bicgstab", "2 1 1 1"}, {"mg", "1 1 1 2"}}) {
    const Json solve = get_first_solve(report(fmt::format("{}{} --gridsize {}", job, method, grid), 2));
    EXPECT_EQ(solve["inv_type"], method);
    expect_same_open_pion(solve, expected);
  }
}

TEST_F(ActionProgram, RecordsEveryParameterAndNeverMixesActions) {
  write("action.toml",
        "mass = [0.2, 0.2]\nmu = [0.05, -0.05]\nclover-csw = 1.1\nclover-csw-t = 0.9\nanisotropy = 2\nnu = 1.1\n"
        "theta = [0.5, 0, -1]\nfermion-t-boundary = 'open'\nboundary-cf = 1.2\n");
  const std::string job = kActionField + "--output out action.toml ";
  const Json first = report(job);
  for (const auto& [name, value] :
       {std::pair{"anisotropy", 2.0}, {"nu", 1.1}, {"clover_csw_t", 0.9}, {"boundary_cf", 1.2}}) {
    EXPECT_EQ(first.at(name), value);
    EXPECT_THAT(read_real_attributes("out", name), testing::ElementsAre(value));
  }
  EXPECT_THAT(read_real_attributes("out", "mu"), testing::ElementsAre(0.05, -0.05));
  EXPECT_THAT(read_real_attributes("out", "theta"), testing::ElementsAre(0.5, 0, -1));
  EXPECT_EQ(ResultFile(get_result_path("out")).read_text("fermion_t_boundary"), "open");
  EXPECT_THAT(read_reals(get_result_path("out"), "relative_error"), testing::Each(testing::Lt(1e-6)));

  const Json resumed = report(job)["configurations"][0]["solves"][1];
  EXPECT_EQ(resumed["status"], "skipped");
  EXPECT_EQ(resumed["mu"], -0.05);
  for (const char* change : {"--mu 0.05", "--clover-csw-t 1.1", "--anisotropy 1", "--nu 1", "--theta 0 0 0",
                             "--boundary-cf 1", "--boundary-cf 1 --fermion-t-boundary dirichlet"})
    expect_failure(run(job + change), 1, "results of other parameters");
}

// On each slice away from the source, the exact Ward identity of the charged pion is div V = 2 mu P. Summed over the
// lattice it gives Im tr[g5 S(0, 0)] = -mu sum_t C(t), which fixes the sign of mu and the flavour of the contraction.
TEST_F(ActionProgram, ThePionIsTheChargedOne) {
  report(kActionField + "--mass 0.1 --mu 0.2 --clover-csw 1 --anisotropy 1.5 --output out --save-propagator");
  const auto propagator = read_complex(get_result_path("out"), "propagators/0");
  const auto mesons = read_complex(get_result_path("out"), "mesons");
  double condensate = 0;
  for (int spin = 0; spin < 4; ++spin) {
    for (int colour = 0; colour < 3; ++colour)
      condensate += (spin < 2 ? 1 : -1) * propagator.at(45 * spin + 4 * colour).imag();
  }
  double pion_sum = 0;
  for (std::size_t t = 0; t < kSliceCount; ++t) pion_sum += mesons.at(15 * kSliceCount + t).real();
  EXPECT_NEAR(condensate / pion_sum, -0.2, 1e-8);
}

// Far from the boundary a heavy quark does not feel it, so no sign may appear where t from the source wraps around.
TEST_F(ActionProgram, TheNucleonHasNoSignWithoutAntiperiodicTime) {
  const std::string job = "--lattice 2 2 2 8 --unit-gauge --mass 3 --source point:0,0,0,4 --fermion-t-boundary ";
  const auto measure_backward_nucleon = [&](const std::string& boundary) {
    report(job + boundary + " --output " + boundary);
    return read_complex(get_result_path(boundary), "nucleon").at(2 * kSliceCount - 1).real();
  };
  const double expected = measure_backward_nucleon("periodic");
  for (const char* boundary : {"dirichlet", "open"})
    EXPECT_NEAR(measure_backward_nucleon(boundary) / expected, 1, 1e-3);
}

TEST_F(ActionProgram, RecognisesOpenBoundariesFromTheFile) {
  write_open_field("open.milc");
  const std::string job = "--mass 0.2 --clover-csw 1 --boundary-cf 1.1 --load-gauge ";
  const Json result = report(job + "open.milc --save-gauge open.h5", 2);
  EXPECT_EQ(result.at("fermion_t_boundary"), "open");
  expect_same_open_pion(get_first_solve(result),
                        get_first_solve(report(job + "periodic.h5 --fermion-t-boundary open")));
  expect_same_open_pion(get_first_solve(result), get_first_solve(report(job + "open.h5")));
}

TEST_F(ActionProgram, RejectsWhatOpenBoundariesExclude) {
  write_open_field("open.milc");
  write_open_field("partial.milc", 2);
  const std::string job = "--mass 0.2 --load-gauge ";
  for (const char* source : {"point:0,0,0,0", "wall:7"})
    expect_failure(run(job + "open.milc --source " + source), 2, "t must be from 1 to 6");
  expect_failure(run(job + "open.milc --fermion-t-boundary anti-periodic"), 2, "must be open or dirichlet");
  expect_failure(run(job + "periodic.h5 --boundary-cf 1.1"), 2, "1 unless --fermion-t-boundary is open");
  expect_failure(run(job + "open.milc periodic.h5"), 1, "does not have open boundaries, unlike the first");
  expect_failure(run(job + "periodic.h5 open.milc"), 1, "has open boundaries, unlike the first");
  expect_failure(run(job + "periodic.h5 open.milc --fermion-t-boundary periodic"), 1, "must be open or dirichlet");
  expect_failure(run(job + "partial.milc"), 1, "is zero, which is allowed only");
  expect_failure(run(job + "partial.milc --gridsize 1 1 2 1", 2), 1, "only some time links of the last slice are zero");
  expect_failure(run("--lattice 4 4 4 4 --mass -2.5 --anisotropy 3"), 2, "where the diagonal vanishes");
}

}  // namespace
}  // namespace invert::test
