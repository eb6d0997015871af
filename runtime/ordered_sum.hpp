// Adds the rows of a table in a stated order, so that a CPU and a GPU get the same bits. Read by nvcc: C++20 only.
#pragma once

#include <cstddef>

#include "runtime/portable.hpp"

namespace invert {

// The rows of a group are added first, and then the sums of the groups.
struct SumTerm {
  int row;
  bool ends_group;
};

struct OrderedSum {
  const double* table;
  const SumTerm* terms;
  int term_count;
  int column_count;
  double* sums;

  INVERT_INLINE void operator()(int column) const {
    double total = 0;
    double group_sum = 0;
    for (int term = 0; term < term_count; ++term) {
      group_sum += table[std::ptrdiff_t{terms[term].row} * column_count + column];
      if (!terms[term].ends_group) continue;
      total += group_sum;
      group_sum = 0;
    }
    sums[column] = total;
  }
};

}  // namespace invert
