#include "solver/defaults.hpp"

#include <fmt/format.h>

#include "comms/text.hpp"
#include "dirac/wilson/neumann_operator.hpp"
#include "runtime/error.hpp"
#include "solver/krylov/bicgstab.hpp"
#include "solver/krylov/cg.hpp"

namespace invert {
namespace {

// Decoding 16-bit numbers costs more than it saves while a GPU is bound by latency and sends nothing over PCIe.
Precision select_sloppy_precision(const Lattice& lattice, TransportKind transport, int batch_size) {
  const bool is_staged = lattice.get_geometry().get_partition() != 0 && is_host_driven(transport);
  const bool is_small = lattice.get_geometry().get_volume() <= (1 << 15) / batch_size;
  return lattice.get_context().is_gpu() && !is_staged && is_small ? Precision::kSingle : Precision::kHalf;
}

// Reconstructing a row takes longer than loading it on small lattices, and where many right-hand sides share the load.
// Half precision is coarser than the unitarity of any usual file.
int select_sloppy_link_reals(Precision sloppy, int precise_reals, const Lattice& lattice, int batch_size) {
  const bool is_gpu = lattice.get_context().is_gpu();
  const int volume = lattice.get_geometry().get_volume();
  if (sloppy == Precision::kDouble) return precise_reals;
  if (sloppy == Precision::kSingle)
    return volume <= (is_gpu ? (1 << 13) / batch_size : 1 << 14) ? kFullLink : precise_reals;
  if (is_gpu) return batch_size >= 8 ? kFullLink : kTwoRowLink;
  const bool has_avx512 = lattice.get_context().get_executor().get_item_shape(sloppy).lanes >= 16;
  return batch_size >= 4 || volume <= (has_avx512 ? 1 << 15 : 1 << 16) ? kFullLink : kTwoRowLink;
}

}  // namespace

void check_options(const SolverOptions& options) {
  const auto require = [](bool condition, const char* name, const auto& value, const char* expected) {
    if (!condition) throw UsageError(fmt::format("`{}` is {}, but must be {}", name, value, expected));
  };
  const auto require_link_reals = [&](const char* name, int reals) {
    require(reals == kFullLink || reals == kTwoRowLink, name, reals, "12 or 18");
  };
  const Precision sloppy = options.sloppy_precision.value_or(Precision::kHalf);
  const double delta = options.reliable_delta.value_or(0.1);
  const int batch_size = options.batch_size.value_or(1);
  require(options.method != Method::kGcr, "method", to_string(options.method), "auto, cg, bicgstab or mg");
  require(options.get_tolerance() > 0 && options.get_tolerance() < 1, "tolerance", options.get_tolerance(),
          "between 0 and 1");
  require(options.max_iterations > 0, "max_iterations", options.max_iterations, "positive");
  require(options.precision != Precision::kHalf, "precision", to_string(options.precision), "double or single");
  require(sloppy <= options.precision, "sloppy_precision", to_string(sloppy), "at most the precision of the solution");
  require_link_reals("link_reals", options.link_reals.value_or(kFullLink));
  require_link_reals("sloppy_link_reals", options.sloppy_link_reals.value_or(kFullLink));
  require(delta > 0 && delta < 1, "reliable_delta", delta, "between 0 and 1");
  require(options.polynomial_terms.value_or(1) > 0, "polynomial_terms", options.polynomial_terms.value_or(1),
          "positive");
  require(batch_size > 0 && batch_size <= kMaxRhsCount, "batch_size", batch_size, "from 1 to 64");

  constexpr int kMaxLevelCount = 8;
  const MultigridOptions& multigrid = options.multigrid;
  const int level_count = multigrid.level_count.value_or(kMaxLevelCount);
  const auto require_level = [&](const char* name, int level) {
    if (level < 0 || level > level_count - 2)
      throw UsageError(
          fmt::format("`{}` names level {}, but only levels 0 to {} are coarsened", name, level, level_count - 2));
  };
  require(level_count >= 2 && level_count <= kMaxLevelCount, "level_count", level_count, "from 2 to 8");
  for (const auto& [level, block] : multigrid.blocks) {
    require_level("blocks", level);
    require(std::ranges::min(block) > 0, "blocks", format_extent(block), "positive");
  }
  for (const auto& [level, count] : multigrid.vector_counts) {
    require_level("vector_counts", level);
    require(count >= 4 && count <= kMaxRhsCount && count % 2 == 0, "vector_counts", count, "even, and from 4 to 64");
  }
  const int multigrid_batch_size = multigrid.batch_size.value_or(1);
  require(multigrid_batch_size >= 0 && multigrid_batch_size <= kMaxRhsCount, "multigrid.batch_size",
          multigrid_batch_size, "from 0 to 64");
  for (const double kappa : options.workload.kappas)
    require(kappa > 0 && std::isfinite(kappa), "workload.kappas", kappa, "positive and finite");
  const std::vector<double>& mus = options.workload.mus;
  require(mus.empty() || mus.size() == options.workload.kappas.size(), "workload.mus.size()", mus.size(),
          "0 or the size of workload.kappas");
  for (const double mu : mus) require(std::isfinite(mu), "workload.mus", mu, "finite");
  require(options.workload.rhs_count.value_or(1) > 0, "workload.rhs_count", options.workload.rhs_count.value_or(1),
          "positive");
}

// Right-hand sides share the links, and a GPU needs many to be filled. On a CPU more than four overflow the cache of
// the dslash, but the dense products of multigrid take three at a time.
int get_max_batch_size(Method method, bool is_gpu) {
  if (is_gpu) return kSpinColours;
  return method == Method::kMultigrid ? 6 : 4;
}

int select_batch_size(int rhs_count, int max_size) {
  const int batch_count = (rhs_count - 1) / max_size + 1;
  return (rhs_count - 1) / batch_count + 1;
}

// A test vector needs a third of the memory of a right-hand side.
int select_setup_batch_size(int batch_size, bool is_gpu) {
  return std::min(3 * batch_size, get_max_batch_size(Method::kMultigrid, is_gpu));
}

SolverParameters resolve_parameters(const SolverOptions& options, const Lattice& lattice, TransportKind transport,
                                    int batch_size, bool is_compressible) {
  if (options.link_reals == kTwoRowLink && !is_compressible)
    throw CollectiveError(
        "`link_reals` 12 would change these links, which are not unitary to double precision; leave it out");
  const int reals = options.link_reals.value_or(is_compressible ? kTwoRowLink : kFullLink);
  const Precision sloppy = options.sloppy_precision.value_or(select_sloppy_precision(lattice, transport, batch_size));
  return {.method = options.method == Method::kAuto ? Method::kBicgstab : options.method,
          .polynomial_terms = options.polynomial_terms,
          .tolerance = options.get_tolerance(),
          .max_iterations = options.max_iterations,
          .stored = {Precision::kDouble, reals},
          .precise = {options.precision, reals},
          .sloppy = {sloppy,
                     options.sloppy_link_reals.value_or(select_sloppy_link_reals(sloppy, reals, lattice, batch_size))},
          .reliable_delta = options.reliable_delta,
          .batch_size = batch_size};
}

std::vector<KrylovFactory> make_krylov_methods(WilsonMatrix& matrix, const SolverParameters& parameters) {
  std::vector<KrylovFactory> methods;
  if (parameters.method == Method::kBicgstab) {
    methods.emplace_back([&matrix, parameters] {
      const auto neumann = std::make_shared<NeumannOperator>(matrix, parameters.sloppy, parameters.batch_size,
                                                             parameters.polynomial_terms);
      return std::make_unique<BicgstabMethod>(neumann, neumann);
    });
  }
  const auto add_cg = [&](LinkFormat format) {
    methods.emplace_back([&matrix, parameters, format] {
      return std::make_unique<CgMethod>(std::make_shared<SchurOperator>(matrix, format, parameters.batch_size),
                                        parameters.precise.precision);
    });
  };
  add_cg(parameters.sloppy);
  if (parameters.sloppy.precision == Precision::kHalf && parameters.precise.precision == Precision::kDouble)
    add_cg({Precision::kSingle, parameters.precise.reals});
  if (parameters.sloppy != parameters.precise) add_cg(parameters.precise);
  return methods;
}

}  // namespace invert
