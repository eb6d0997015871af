// Checks of a transport's halos and sums, on all ranks of the job, with random delays on each rank.
#pragma once

#include "lattice/context.hpp"

namespace invert::test {

// Four ranks are split in two directions; two have both neighbours of a direction in one process.
Decomposition decompose_with_all_faces();

// Expects every word to come from the right round, rank and face. The host checks only after each batch, so a GPU runs
// that far ahead. `transport` must be on the grid and device of `context`.
void exchange_and_check(Context& context, Transport& transport, int word_count, int batch_count, int batch_rounds);

// Expects the right sums, with the same bits on all ranks, and returns those of the last round.
std::vector<double> sum_and_check(const Context& context, Transport& transport, int round_count);

}  // namespace invert::test
