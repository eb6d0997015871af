#include "app/self_test/transport_check.hpp"

#include <fmt/format.h>

#include "app/options/error_text.hpp"
#include "app/self_test/comparison.hpp"

namespace invert {
namespace {

constexpr std::size_t kLatencyFaceBytes = 8;
constexpr std::size_t kBandwidthFaceBytes = std::size_t{1} << 20;
constexpr double kSecondsPerTiming = 0.02;

// All ranks contribute the same terms to the sums of the solve, which therefore cannot show that one is missing. These
// terms differ between ranks, and their sums are exact in any order.
void check_sums(const api::Lattice& lattice, const Communicator& ranks) {
  constexpr int kValueCount = 12;
  constexpr int kRoundCount = 4;
  for (int round = 0; round < kRoundCount; ++round) {
    const auto get_term = [round](int rank, int index) { return (rank + 1.0) * (rank + index + 1.0) + round; };
    std::array<double, kValueCount> values{};
    for (int index = 0; index < kValueCount; ++index) values[index] = get_term(ranks.get_rank(), index);
    lattice.sum_over_ranks(values);
    ranks.run_and_propagate_errors([&] {
      for (int index = 0; index < kValueCount; ++index) {
        double expected = 0;
        for (int rank = 0; rank < ranks.size(); ++rank) expected += get_term(rank, index);
        if (values[index] != expected)
          throw std::runtime_error(
              fmt::format("a global sum is {} on rank {}, but must be {}", values[index], ranks.get_rank(), expected));
      }
    });
  }
}

void check_solve(const api::Lattice& lattice, const ReferenceSolution& reference, const Communicator& ranks,
                 TransportCheck& check) {
  BlockProblem block = transform_cell_problem(reference.cell, lattice.get_origin(), lattice.get_decomposition().global);
  const std::vector<std::complex<double>> expected = block.solution;
  const SolveSummary& solve = check.solve.emplace(solve_block_problem(lattice, block));
  const Deviation local{compute_deviation(block.solution, expected), ranks.get_rank()};
  const Deviation& deviation = check.deviation.emplace(std::ranges::max(ranks.gather(local), {}, &Deviation::value));
  ranks.run_and_propagate_errors([&] {
    if (const auto reason = find_disagreement(solve, deviation, reference.solve)) throw std::runtime_error(*reason);
  });
}

void measure_timings(const api::Lattice& lattice, TransportCheck& check) {
  for (int mu = 0; mu < kDims; ++mu) {
    // A rank sends two faces and receives two.
    check.exchanges.push_back(
        {mu, lattice.time_exchange(mu, kLatencyFaceBytes, kSecondsPerTiming),
         4.0 * kBandwidthFaceBytes / lattice.time_exchange(mu, kBandwidthFaceBytes, kSecondsPerTiming)});
  }
  check.sum_seconds = lattice.time_sum(kSecondsPerTiming);
}

}  // namespace

TransportCheck check_transport(const api::Context& context, const Decomposition& decomposition,
                               const api::LatticeOptions& options, const ReferenceSolution& reference,
                               const Communicator& ranks) {
  TransportCheck check{.transport = options.transport, .status = CheckStatus::kUnavailable};
  std::optional<api::Lattice> lattice;
  try {
    lattice.emplace(context, decomposition, options);
    lattice->time_exchange(kTime, kLatencyFaceBytes, 0);  // a transport may acquire resources with its first channel
    check.status = CheckStatus::kFailed;
    check_sums(*lattice, ranks);
    check_solve(*lattice, reference, ranks, check);
    measure_timings(*lattice, check);
    check.status = CheckStatus::kAgrees;
  } catch (const CollectiveError& error) {
    check.reason = describe_error(error);
  }
  if (!lattice || check.status == CheckStatus::kUnavailable) return check;
  check.placement = lattice->gather_placement();
  check.warnings = lattice->get_warnings();
  std::ranges::transform(check.warnings, check.warnings.begin(), translate_parameter_names);
  return check;
}

}  // namespace invert
