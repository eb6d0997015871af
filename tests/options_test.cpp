// How flags and the input file are read, and how they combine.
#include "app/options/options.hpp"

#include <gmock/gmock.h>

#include "app/options/action_flags.hpp"
#include "runtime/error.hpp"
#include "tests/support/temporary_directory.hpp"

namespace invert::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::ThrowsMessage;

std::vector<std::string> split_words(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

Options parse(const std::string& line) { return std::get<Options>(parse_options(split_words(line))); }

void expect_usage_error(const std::string& line, const std::string& expected) {
  EXPECT_THAT([&] { parse(line); }, ThrowsMessage<UsageError>(HasSubstr(expected))) << line;
}

const std::string kLattice = "--lattice 4 4 4 8 ";

TEST(Flags, HaveTheDocumentedDefaults) {
  const Options options = parse(kLattice);
  EXPECT_TRUE(std::holds_alternative<RandomGauge>(options.origin));
  EXPECT_THAT(options.kappas, ElementsAre(1 / 8.2));
  EXPECT_EQ(options.wilson.csw, 0);
  EXPECT_EQ(options.get_time_boundary(), TimeBoundary::kAntiperiodic);
  EXPECT_TRUE(options.wilson.mass_normalised);
  EXPECT_EQ(options.solver.get_tolerance(), 1e-10);
  EXPECT_EQ(to_string(options.sources.at(0)), "point:0,0,0,0");
  EXPECT_EQ(parse(kLattice + "--prec single").solver.get_tolerance(), 1e-5);
  EXPECT_EQ(std::get<QuenchedChain>(parse(kLattice + "--beta 6 --mass 0").origin).sweeps, 100);
  EXPECT_TRUE(parse(kLattice + "--save-gauge x.h5").kappas.empty());
}

TEST(Flags, AcceptListsNegativeNumbersAndBooleans) {
  EXPECT_THAT(parse("--mass -0.5 0 -1e0 " + kLattice).kappas, ElementsAre(1 / 7.0, 0.125, 1 / 6.0));
  EXPECT_EQ(parse("--dim 08 010 4 4").decomposition.local, (Coord{8, 10, 4, 4}));
  EXPECT_TRUE(std::holds_alternative<UnitGauge>(parse("--unit-gauge " + kLattice).origin));
  EXPECT_TRUE(std::holds_alternative<UnitGauge>(parse(kLattice + "--unit-gauge true").origin));
  EXPECT_TRUE(std::holds_alternative<RandomGauge>(parse(kLattice + "--unit-gauge false").origin));
  EXPECT_EQ(parse(kLattice + "--seed 18446744073709551615").seed, UINT64_MAX);
}

TEST(Flags, InvalidValuesAndCombinationsAreRejected) {
  expect_usage_error("", "--lattice");
  expect_usage_error("--load-gauge a.h5", "needs --mass or --kappa");
  expect_usage_error("--mass 0 --load-gauge", "--load-gauge");
  expect_usage_error("--mass 0 --load-gauge /nowhere/*.h5", "no file matches");
  expect_usage_error("--dim 4 4 4", "--dim");
  for (const auto& [flags, expected] : std::vector<std::pair<std::string, std::string>>{
           {"--mass 0.1 --kappa 0.12", "not both"},
           {"--dslash-type clover", "needs --clover-csw"},
           {"--dslash-type wilson --clover-csw 1", "cannot have"},
           {"--unit-gauge --beta 6", "only one of"},
           {"--sweeps 5", "need --beta"},
           {"--nsrc 2 --source point:0,0,0,0", "not both"},
           {"--source point:1,2,3", "point:X,Y,Z,T"},
           {"--source point:1,2,3,4x", "point:X,Y,Z,T"},
           {"--prec single --prec-sloppy double", "higher"},
           {"--mass nan", "--mass"},
           {"--mass -4", "--mass"},
           {"--kappa 0,12", "--kappa"},
           {"--tol 0", "--tol"},
           {"--partition 16", "0 to 15"},
           {"--recon 8", "--recon"},
           {"--niter 2.5", "whole number"},
           {"--kapa 0.1", "the nearest is --kappa"},
           {"--source gauss:0,0,0,0:2:0", "1 to 10000 steps"},
           {"--source z2:1:x", "z2:T[:HIT]"},
           {"--output o", "random field"},
           {"--unit-gauge --output o --nsrc 1", "no correlators"},
           {"--unit-gauge --output o --momentum 1,0", "PX,PY,PZ"},
           {"--unit-gauge --output o --sink wall", "not a sink"},
           {"--save-propagator", "needs --output"},
           {"--momentum 0,0,1", "need --output"},
           {"--time-limit 90:00", "H:MM:SS"},
           {"--first 1 --last 2", "need --load-gauge"},
           {"--load-gauge a --first 1 --last 2", "needs a {}"},
           {"--load-gauge a{} --first 3 --last 2", "range is empty"},
           {"--load-gauge a{} --first 0 --last 100000", "at most 100000"},
           {"--unit-gauge --output --dry-run", "a value is missing before '--dry-run'"},
           {"--report --profile", "a value is missing"},
           {"--save-gauge --dry-run", "a value is missing"},
           {"--pipeline --dry-run", "a value is missing"},
           {"--source gauss:0,0,0,0:30:4", "needs at least 1349 steps"},
           {"--source gauss:0,0,0,0:2:4", "needs at least 5 steps"},
           {"--unit-gauge --output o --sink gauss:100:100", "needs at least 14999 steps, and the limit is 10000"},
           {"a.toml b.toml", "only one input file"}}) {
    expect_usage_error(kLattice + flags, expected);
  }
}

TEST(Flags, QudaFlagsAreTranslatedOrRejected) {
  const Options options = parse(
      "--dslash-type clover --compute-clover true --clover-coeff 0.15 --kappa 0.125 --sdim 8 --tdim 16 --ygridsize 2 "
      "--matpc odd-odd --solve-type direct-pc --inv-type bicgstab --solution-type mat --anisotropy 1.0 --pipeline 8 "
      "--inv-multigrid off --verify yes");
  EXPECT_EQ(options.decomposition.local, (Coord{8, 8, 8, 16}));
  EXPECT_EQ(options.decomposition.grid, (Coord{1, 2, 1, 1}));
  EXPECT_DOUBLE_EQ(options.wilson.csw, 1.2);
  EXPECT_THAT(options.notes, ElementsAre(HasSubstr("--matpc odd-odd"), HasSubstr("--pipeline 8")));
  EXPECT_EQ(parse("--xdim 2 --ydim 4 --zdim 6 --tdim 8").decomposition.local, (Coord{2, 4, 6, 8}));

  expect_usage_error("--sdim 8", "--tdim is missing");
  expect_usage_error("--dim 4 4 4 4 --tdim 8", "not both");
  expect_usage_error(kLattice + "--clover-csw 1 --compute-clover false", "never drawn at random");
  expect_usage_error(kLattice + "--inv-type cg --solve-type direct-pc", "direct-pc for bicgstab");
  expect_usage_error(kLattice + "--solve-type normop", "always even-odd");
  expect_usage_error(kLattice + "--m5=-1.5", "Wilson and clover");
}

TEST(Flags, SelectTheAction) {
  const Options options =
      parse(kLattice +
            "--dslash-type twisted-clover --flavor singlet --clover-csw 1.5 --mass 0.1 0.2 --mu -.01 "
            "--anisotropy 2.38 --nu 0.9 --theta 1 -2 -0 --fermion-t-boundary OPEN --boundary-cf 1.1");
  EXPECT_THAT(list_action_settings(options),
              ElementsAre("anisotropy = 2.38", "nu = 0.9", "mu = -0.01 -0.01", "theta = 1 -2 0", "boundary-cf = 1.1"));
  EXPECT_EQ(options.wilson.get_csw_t(), 1.5);
  EXPECT_EQ(options.get_time_boundary(), TimeBoundary::kOpen);
  EXPECT_THAT(parse(kLattice + "--kappa 0.1 0.1 --mu 0.2 -0.2").mus, ElementsAre(0.2, -0.2));
  EXPECT_THAT(list_action_settings(parse(kLattice + "--mu 0 --nu 1 --clover-csw 1 --clover-csw-t 1")), ElementsAre());
  EXPECT_THAT(parse(kLattice + "--kappa 0.125 --anisotropy 3").notes, ElementsAre(HasSubstr("QUDA's would be 0.25")));
}

TEST(Flags, InvalidActionsAreRejected) {
  for (const auto& [flags, expected] :
       {std::pair{"--mass 0.1 --mu 0.1 0.2", "--mu has 2 values"},
        {"--mu nan", "--mu"},
        {"--anisotropy 0", "--anisotropy"},
        {"--nu -1", "--nu"},
        {"--theta 1 2", "--theta"},
        {"--clover-csw-t 1", "needs --clover-csw"},
        {"--dslash-type twisted-mass", "needs --mu"},
        {"--dslash-type twisted-mass --mu 0.1 --clover-csw 1", "cannot have a --clover-csw"},
        {"--dslash-type twisted-clover --mu 0.1", "needs --clover-csw"},
        {"--dslash-type wilson --mu 0.1", "cannot have a --mu"},
        {"--mu 0.1 --flavor nondeg-doublet", "no non-degenerate doublet"},
        {"--mu 0.1 --epsilon 0.1", "no non-degenerate doublet"},
        {"--mu 0.1 --inv-type bicgstab --polynomial 2", "Wilson fermions only"},
        {"--kappa 0.1 --clover-coeff 0.1 --anisotropy 2", "ambiguous"}})
    expect_usage_error(kLattice + flags, expected);
}

TEST(Flags, AcceptShortDecimalsAndMixedCase) {
  EXPECT_THAT(parse(kLattice + "--mass .1 -.2").kappas, ElementsAre(1 / 8.2, 1 / 7.6));
  const Options options =
      parse(kLattice + "--inv-type BICGSTAB --unit-gauge True --source Wall:3 --matpc EVEN-EVEN-ASYM");
  EXPECT_EQ(options.solver.method, Method::kBicgstab);
  EXPECT_TRUE(std::holds_alternative<UnitGauge>(options.origin));
  EXPECT_EQ(to_string(options.sources.at(0)), "wall:3");
  EXPECT_THAT(std::get<GaugeFiles>(parse("--mass 0 --load-gauge {} --first 7 --last 7").origin).paths,
              ElementsAre("./7"));
}

TEST(Flags, UnusedQudaFlagsProduceANote) {
  EXPECT_THAT(parse(kLattice +
                    "--Lsdim 1 --prec-precondition half --recon-precondition 12 --prec-refine single --ngcrkrylov 10")
                  .notes,
              testing::AllOf(testing::SizeIs(5), testing::Each(HasSubstr("has no effect"))));
}

TEST(SolverFlags, SelectTheMethod) {
  for (const auto& [flags, expected] :
       std::vector<std::pair<std::string, Method>>{{"", Method::kAuto},
                                                   {"--solve-type direct-pc", Method::kAuto},
                                                   {"--mg-levels 2", Method::kAuto},
                                                   {"--benchmark 5", Method::kCg},
                                                   {"--benchmark 5 --hop-only --inv-type auto", Method::kCg},
                                                   {"--solve-type normop-pc", Method::kCg},
                                                   {"--solve-type normerr-pc", Method::kCg},
                                                   {"--inv-multigrid false", Method::kCg},
                                                   {"--benchmark 5 --inv-type bicgstab", Method::kBicgstab},
                                                   {"--inv-type MG", Method::kMultigrid},
                                                   {"--inv-multigrid true", Method::kMultigrid},
                                                   {"--inv-multigrid true --inv-type gcr", Method::kMultigrid}}) {
    EXPECT_EQ(parse(kLattice + flags).solver.method, expected) << flags;
  }
  EXPECT_FALSE(parse(kLattice).solver.multigrid.batch_size);
  EXPECT_EQ(parse(kLattice + "--inv-type auto --inv-multigrid false").solver.multigrid.batch_size, 0);
}

TEST(SolverFlags, DescribeTheWorkloadOfTheWholeJob) {
  const Workload workload = parse(kLattice + "--kappa 0.1 0.12 --source wall:0 wall:1 z2:0").solver.workload;
  EXPECT_THAT(workload.kappas, ElementsAre(0.1, 0.12));
  EXPECT_EQ(workload.rhs_count, 36);
  EXPECT_EQ(parse(kLattice + "--nsrc 5").solver.workload.rhs_count, 5);
}

TEST(SolverFlags, InvalidValuesAndCombinationsAreRejected) {
  for (const auto& [flags, expected] : std::vector<std::pair<std::string, std::string>>{
           {"--inv-type gcr", "needs --inv-multigrid true"},
           {"--inv-type cg --inv-multigrid true", "cannot have --inv-type cg"},
           {"--inv-type mg --inv-multigrid false", "cannot have --inv-multigrid false"},
           {"--inv-type mg --benchmark 5", "no fixed cost"},
           {"--inv-type mg --solve-type normop-pc", "direct-pc for bicgstab and mg"},
           {"--inv-type mg --polynomial 2", "needs --inv-type bicgstab"},
           {"--inv-type cg --mg-levels 2", "--mg-levels needs multigrid, but the solver is cg"},
           {"--inv-type bicgstab --mg-nvec 0 8", "--mg-nvec needs multigrid"},
           {"--benchmark 5 --mg-nvec 0 8", "--mg-nvec needs multigrid"},
           {"--inv-multigrid false --mg-block-size 0 2 2 2 2", "--inv-multigrid is false"},
           {"--mg-levels 1", "from 2 to 8"},
           {"--mg-levels 2 --mg-nvec 2 8", "--mg-nvec names level 2"},
           {"--mg-nvec 0 8 --mg-nvec 0 12", "level 0 is given twice"},
           {"--mg-nvec 24", "--mg-nvec"},
           {"--mg-nvec 0 --mg-nvec 24", "--mg-nvec"},
           {"--mg-block-size 2 2 2 2", "--mg-block-size"},
           {"--mg-block-size 0 2 2 0 2", "must be positive"},
           {"--mg-level 3", "the nearest is --mg-levels"}}) {
    expect_usage_error(kLattice + flags, expected);
  }
}

TEST(SolverFlags, AcceptTheUsualMultigridCommandOfQuda) {
  const Options options = parse(
      "--dim 16 16 16 16 --inv-multigrid true --inv-type gcr --solve-type direct-pc --solution-type mat --verify false "
      "--tol 1e-10 --niter 500 --prec double --prec-sloppy single --prec-precondition half --prec-null half "
      "--ngcrkrylov 10 --pipeline 8 --reliable-delta 1e-5 --nsrc 24 --nsrc-tile 12 --mg-levels 3 "
      "--mg-block-size 0 4 4 4 4 --mg-block-size 1 2 2 2 2 --mg-block-size 2 2 2 2 2 --mg-nvec 0 24 "
      "--mg-nvec-batch 0 12 --mg-setup-tol 0 5e-6 --mg-setup-tol 1 5e-6 --mg-omega=0.85 --mg-nvec 1 32 --mg-nvec 2 24 "
      "--mg-smoother 0 ca-gcr");
  EXPECT_EQ(options.solver.method, Method::kMultigrid);
  EXPECT_EQ(options.solver.multigrid.level_count, 3);
  EXPECT_THAT(options.solver.multigrid.blocks, ElementsAre(Pair(0, Coord{4, 4, 4, 4}), Pair(1, Coord{2, 2, 2, 2})));
  EXPECT_THAT(options.solver.multigrid.vector_counts, ElementsAre(Pair(0, 24), Pair(1, 32)));
  for (const char* expected : {"--mg-nvec-batch", "--mg-setup-tol", "--mg-omega", "--mg-smoother",
                               "--mg-nvec of level 2", "--mg-block-size of level 2"}) {
    EXPECT_THAT(options.notes, testing::Contains(HasSubstr(expected)).Times(1));
  }
}

// Result files are named by these.
TEST(Flags, SmearingWidthsKeepTheirReleasedFormat) {
  for (const std::string width : {"2.0", "3.5", "10.0", "0.0001", "1.e-05", "1.5e-05"})
    EXPECT_EQ(to_string(parse_sink("gauss:" + width + ":200")), "gauss:" + width + ":200");
}

TEST(Flags, HelpShowsExamples) {
  const std::string help = std::get<HelpText>(parse_options({"--help"})).text;
  EXPECT_THAT(help, HasSubstr("--clover-csw"));
  EXPECT_THAT(help, HasSubstr("Examples:"));
}

using InputFile = TemporaryDirectoryTest;

TEST_F(InputFile, IsEquivalentToFlags) {
  const Options options = parse(write("in.toml", R"(dim = [4, 4, 4, 6]
gridsize = [1, 1, 2, 1]
unit-gauge = true
kappa = [0.11, 0.123456789012345]
clover-csw = 1
source = ["point:1,2,3,4", "point: 0, 0, 0, 1"]
fermion-t-boundary = "periodic"
recon = 18
tol = 1e-12
niter = 1e4
verify = false)"));
  EXPECT_EQ(options.decomposition.local, (Coord{4, 4, 4, 6}));
  EXPECT_EQ(options.decomposition.grid, (Coord{1, 1, 2, 1}));
  EXPECT_TRUE(std::holds_alternative<UnitGauge>(options.origin));
  EXPECT_THAT(options.kappas, ElementsAre(0.11, 0.123456789012345));
  EXPECT_EQ(options.wilson.csw, 1);
  EXPECT_EQ(to_string(options.sources.at(1)), "point:0,0,0,1");
  EXPECT_EQ(options.get_time_boundary(), TimeBoundary::kPeriodic);
  EXPECT_EQ(options.solver.link_reals, 18);
  EXPECT_EQ(options.solver.get_tolerance(), 1e-12);
  EXPECT_EQ(options.solver.max_iterations, 10000);
  EXPECT_THAT(options.notes, ElementsAre(HasSubstr("--verify false")));
}

TEST_F(InputFile, AFlagOverridesItsOptionGroup) {
  const std::string file =
      write("in.toml", "lattice = [8, 8, 8, 8]\nbeta = 6.0\nsweeps = 7\nmass = [0.1, 0.2]\nnsrc = 3\ntol = 1e-8\n");
  const Options options = parse("--dim 4 4 4 4 --unit-gauge --source point:1,1,1,1 --kappa 0.11 " + file);
  EXPECT_FALSE(options.decomposition.global);
  EXPECT_TRUE(std::holds_alternative<UnitGauge>(options.origin));
  EXPECT_THAT(options.kappas, ElementsAre(0.11));
  EXPECT_EQ(to_string(options.sources.at(0)), "point:1,1,1,1");
  EXPECT_EQ(options.solver.get_tolerance(), 1e-8);

  EXPECT_THAT(parse(file + " --mass 0").kappas, ElementsAre(0.125));
  EXPECT_EQ(parse(file + " --tol 1e-6").solver.get_tolerance(), 1e-6);
  const auto chain = std::get<QuenchedChain>(parse(file + " --beta 5.7").origin);
  EXPECT_EQ(chain.beta, 5.7);
  EXPECT_EQ(chain.sweeps, 7);
  EXPECT_THAT(std::get<GaugeFiles>(parse("--load-gauge a b " + file).origin).paths, ElementsAre("a", "b"));
}

TEST_F(InputFile, PathsAreRelativeToItsDirectory) {
  for (const char* name : {"cfg.100", "cfg.90", "other"}) write(std::string("run[1]/") + name, "");
  const Options options =
      parse(write("run[1]/in.toml", "load-gauge = ['cfg.*', '/abs/x']\nreport = 'r.json'\nsave-gauge = '{}.h5'"));
  EXPECT_THAT(std::get<GaugeFiles>(options.origin).paths,
              ElementsAre(path("run[1]/cfg.90"), path("run[1]/cfg.100"), "/abs/x"));
  EXPECT_EQ(options.report, path("run[1]/r.json"));
  EXPECT_EQ(options.save_gauge, path("run[1]/{}.h5"));
}

TEST_F(InputFile, DescribesAProductionRun) {
  const std::string file = write("in.toml", R"(load-gauge = "cfg.{:03}"
first = 80
last = 105
step = 10
kappa = 0.1
source = ["wall:3", "z2:4:1", "gauss:0,0,0,4:2:5"]
momentum = [[0, 0, 0], "-1,0,2"]
output = "out"
time-limit = 23:30:05)");
  const Options options = parse(file);
  EXPECT_THAT(std::get<GaugeFiles>(options.origin).paths,
              ElementsAre(path("cfg.080"), path("cfg.090"), path("cfg.100")));
  EXPECT_EQ(to_string(options.sources.at(2)), "gauss:0,0,0,4:2.0:5");
  EXPECT_THAT(options.get_measurements(options.sources.at(1)).sinks, ElementsAre(GaussianSmearingParameters{}));
  EXPECT_THAT(options.get_measurements(options.sources.at(2)).sinks,
              ElementsAre(GaussianSmearingParameters{}, GaussianSmearingParameters{2, 5}));
  EXPECT_THAT(options.momenta, ElementsAre(Momentum{}, Momentum{-1, 0, 2}));
  EXPECT_EQ(options.output, path("out"));
  EXPECT_EQ(options.time_limit, 84605);

  EXPECT_THAT(std::get<GaugeFiles>(parse(file + " --first 105").origin).paths, ElementsAre(path("cfg.105")));
  EXPECT_THAT(std::get<GaugeFiles>(parse(file + " --load-gauge a").origin).paths, ElementsAre("a"));
  EXPECT_THAT(parse(file + " --momentum -1,0,0 0,-1,0").momenta, ElementsAre(Momentum{-1, 0, 0}, Momentum{0, -1, 0}));
  EXPECT_EQ(parse(file + " --time-limit 1-0:00:01").time_limit, 86401);
}

TEST_F(InputFile, AcceptsOneMomentumAsAFlatList) {
  EXPECT_THAT(
      parse(write("in.toml", "dim = [4, 4, 4, 4]\nunit-gauge = true\noutput = 'o'\nmomentum = [1, 0, -1]")).momenta,
      ElementsAre(Momentum{1, 0, -1}));
}

TEST_F(InputFile, AcceptsMultigridLevelsAsFlatOrNestedLists) {
  const std::string file = write("in.toml", R"(dim = [8, 8, 8, 8]
mg-block-size = [[0, 4, 4, 4, 2], [1, 1, 1, 1, 2]]
mg-nvec = [0, 16, 1, 8]
mg-smoother = [[0, "ca-gcr"], [1, "mr"]])");
  const Options options = parse(file);
  EXPECT_THAT(options.solver.multigrid.blocks, ElementsAre(Pair(0, Coord{4, 4, 4, 2}), Pair(1, Coord{1, 1, 1, 2})));
  EXPECT_THAT(options.solver.multigrid.vector_counts, ElementsAre(Pair(0, 16), Pair(1, 8)));
  EXPECT_THAT(options.notes, ElementsAre(HasSubstr("--mg-smoother")));
  EXPECT_THAT(parse(file + " --mg-nvec 0 12").solver.multigrid.vector_counts, ElementsAre(Pair(0, 12)));
}

TEST_F(InputFile, ASolverFlagOverridesTheOtherSolverKey) {
  const std::string multigrid = write("mg.toml", "dim = [4, 4, 4, 4]\ninv-multigrid = true\ninv-type = 'gcr'");
  EXPECT_EQ(parse(multigrid).solver.method, Method::kMultigrid);
  EXPECT_EQ(parse(multigrid + " --inv-type cg").solver.method, Method::kCg);
  const std::string bicgstab = write("bicgstab.toml", "dim = [4, 4, 4, 4]\ninv-type = 'bicgstab'");
  EXPECT_EQ(parse(bicgstab + " --inv-multigrid true").solver.method, Method::kMultigrid);
  EXPECT_EQ(parse(bicgstab + " --inv-multigrid false").solver.method, Method::kBicgstab);
}

TEST_F(InputFile, AcceptsByteOrderMarkAndCrlf) {
  EXPECT_THAT(parse(write("in.toml", "\xEF\xBB\xBF# run\r\nlattice = [4, 4, 4, 4]\r\nkappa = 0.1\r\n")).kappas,
              ElementsAre(0.1));
}

TEST_F(InputFile, ErrorsReportTheLineNumber) {
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"kapa = 0.1", "line 2: unknown key 'kapa'; the nearest is 'kappa'"},
           {"csw = 1", "the nearest is 'clover-csw'"},
           {"load_gauge = 'a'", "the nearest is 'load-gauge'"},
           {"help = true", "unknown key"},
           {"prec = 'dubble'", "line 2: --prec: 'dubble' is not one of double, single; the nearest is 'double'"},
           {R"(load-gauge = "cfgs\cfg.1")", "write / between directories"},
           {"tol = [1e-8, 1e-9]", "line 2: --tol"},
           {"gridsize = [1, 1, 1]", "line 2: --gridsize"},
           {"gridsize = [1, 1, 1, 1, 1]", "line 2: --gridsize"},
           {"output = false", "line 2: output must be a path in quotes"},
           {"report = true", "line 2: report must be a path in quotes"},
           {"save-gauge = 1.10", "line 2: save-gauge must be a path in quotes"},
           {"output = ''", "the value is empty"},
           {"momentum = [1, 0]", "PX,PY,PZ"},
           {"mg-nvec = [0, 24, 1]", "line 2: --mg-nvec: each level needs 2 numbers"},
           {"mg-block-size = [[4, 4, 4, 4]]", "line 2: each list in mg-block-size must have 5 numbers"},
           {"mg-level = 3", "the nearest is 'mg-levels'"},
           {"mass = []", "line 2: mass is an empty list"},
           {"mass = 0,1", "line 2"},
           {"[solver]\ntol = 1e-8", "line 2: the input file has no sections"},
           {"mass = 0.1\nkappa = 0.1", "not both"}}) {
    expect_usage_error(write("in.toml", "lattice = [4, 4, 4, 4]\n" + text), expected);
  }
  expect_usage_error(path("absent.toml"), "cannot read the input file");
}

}  // namespace
}  // namespace invert::test
