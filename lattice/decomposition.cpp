#include "lattice/decomposition.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "comms/process_grid.hpp"
#include "comms/text.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

Decomposition make_decomposition(const DecompositionRequest& request, const Coord& grid) {
  Decomposition result{.grid = grid, .partition = request.extra_partition};
  for (int mu = 0; mu < kDims; ++mu) {
    result.global[mu] = request.global ? (*request.global)[mu] : request.local.value_or(Coord{})[mu] * grid[mu];
    result.local[mu] = result.global[mu] / grid[mu];
    if (grid[mu] > 1) result.partition |= 1 << mu;
  }
  return result;
}

// Returns the error message, or an empty string if `grid` is valid.
std::string validate_grid(const DecompositionRequest& request, const Coord& grid, int ranks) {
  if (compute_volume(grid) != ranks) {
    return fmt::format("the grid {} needs {} ranks, but the job has {}", format_extent(grid), compute_volume(grid),
                       ranks);
  }
  const Decomposition decomposition = make_decomposition(request, grid);
  for (int mu = 0; mu < kDims; ++mu) {
    if (decomposition.global[mu] % grid[mu] != 0) {
      return fmt::format("the grid {} does not divide the lattice {} in {}", format_extent(grid),
                         format_extent(decomposition.global), get_axis_name(mu));
    }
    if (decomposition.local[mu] % 2 != 0) {
      return fmt::format("the local lattice {} is odd in {}, and every local extent must be even",
                         format_extent(decomposition.local), get_axis_name(mu));
    }
  }
  if (request.local && decomposition.local != *request.local) {
    return fmt::format("`local` {} on the grid {} does not make the lattice {}", format_extent(*request.local),
                       format_extent(grid), format_extent(decomposition.global));
  }
  return "";
}

// Smallest surface first; among equals, those that partition t, z and y rather than x.
std::vector<Coord> find_valid_grids(const DecompositionRequest& request, int ranks) {
  std::vector<Coord> grids = list_factorisations(ranks);
  std::erase_if(grids, [&](const Coord& grid) { return !validate_grid(request, grid, ranks).empty(); });
  std::ranges::stable_sort(grids, {}, [&](const Coord& grid) {
    return count_partitioned_face_sites(make_decomposition(request, grid).local, grid);
  });
  return grids;
}

std::string suggest_grids(DecompositionRequest request, int ranks) {
  const char* condition = request.global && request.local ? "without `local`, " : "";
  if (request.global) request.local.reset();
  for (int count = ranks; count >= 1; --count) {
    std::vector<std::string> suggestions;
    for (const Coord& grid : find_valid_grids(request, count)) {
      if (suggestions.size() < 6) suggestions.push_back(fmt::format("`grid` {}", fmt::join(grid, " ")));
    }
    if (!suggestions.empty()) {
      return fmt::format("{}these grids work on {} rank{}: {}", condition, count, count == 1 ? "" : "s",
                         fmt::join(suggestions, ", "));
    }
  }
  return "no grid can work with an odd extent";
}

}  // namespace

Decomposition decompose(const DecompositionRequest& request, int ranks) {
  const std::vector<Coord> grids = find_valid_grids(request, ranks);
  std::string error;
  if (request.grid) {
    error = validate_grid(request, *request.grid, ranks);
  } else if (grids.empty()) {
    error = ranks == 1 || !request.global ? validate_grid(request, {1, 1, 1, ranks}, ranks)
                                          : fmt::format("no grid of {} ranks cuts the lattice {} into blocks of {}",
                                                        ranks, format_extent(*request.global),
                                                        request.local ? format_extent(*request.local) : "even extents");
  }
  if (!error.empty()) throw UsageError(fmt::format("{}; {}", error, suggest_grids(request, ranks)));
  return make_decomposition(request, request.grid ? *request.grid : grids.front());
}

}  // namespace invert
