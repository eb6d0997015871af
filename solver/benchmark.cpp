#include "solver/benchmark.hpp"

#include "dirac/wilson/schur_operator.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

constexpr int kDslashRoundLength = 16;

}  // namespace

SolveReport run_fixed_iterations(Solver& solver, Field& x, const Field& b, int rhs_count, int iterations,
                                 double tolerance) {
  StoppingCriterion criterion{std::vector<RhsCriterion>(b.get_rhs_count(), {tolerance, 0})};
  std::ranges::fill_n(criterion.rhs.begin(), rhs_count, RhsCriterion{tolerance, iterations});
  SolveReport total{.rhs = std::vector<RhsReport>(b.get_rhs_count())};
  while (std::ranges::any_of(criterion.rhs, &RhsCriterion::max_iterations)) {
    const SolveReport pass = solver.solve(x, b, criterion);
    for (int rhs = 0; rhs < rhs_count; ++rhs) {
      int& remaining = criterion.rhs[rhs].max_iterations;
      if (remaining == 0) continue;
      if (pass.rhs[rhs].iterations == 0)
        throw CollectiveError("there is nothing to time: this system needs no iteration");
      remaining -= pass.rhs[rhs].iterations;
      total.rhs[rhs] = pass.rhs[rhs];
      total.rhs[rhs].iterations = iterations - remaining;
    }
    total.merge_counters(pass);
  }
  return total;
}

DslashBenchmark::DslashBenchmark(WilsonMatrix& matrix, LinkFormat format, const Field& input,
                                 const StencilStages& stages, bool dslash_only)
    : context_(matrix.get_context()) {
  const int rhs_count = input.get_rhs_count();
  if (!dslash_only) {
    cg_ = std::make_unique<CgMethod>(
        std::make_shared<SchurOperator>(matrix, format, rhs_count, SchurForm::kHermitian, stages),
        input.get_precision(), true);
    cg_->start_cycle(fields_.emplace_back(input.get_descriptor()), input, {});
    return;
  }
  dslash_ = std::make_unique<WilsonDslash>(matrix, format, rhs_count, stages);
  for (int i = 0; i < 2; ++i)
    copy_field(fields_.emplace_back(input.get_descriptor().with_precision(format.precision)), input);
  dslash_round_ = [this] { enqueue_dslash(kDslashRoundLength); };
  if (dslash_->is_capturable()) dslash_round_ = context_.capture_graph(dslash_round_);
}

void DslashBenchmark::enqueue_dslash(int count) {
  for (int i = 0; i < count; ++i)
    dslash_->apply(i % 2, fields_[0].get_view(), {.update = {.out = fields_[1].get_view()}});
}

void DslashBenchmark::run(int iterations) {
  const int round_length = cg_ ? cg_->get_traits().round_length : kDslashRoundLength;
  context_.get_executor().run_in_parallel_region([&] {
    for (; iterations >= round_length; iterations -= round_length) cg_ ? cg_->run_round() : dslash_round_();
    if (iterations > 0) cg_ ? cg_->enqueue_round(iterations) : enqueue_dslash(iterations);
  });
  context_.synchronize();
}

}  // namespace invert
