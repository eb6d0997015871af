// The memory that a job needs, measured by creating its objects under an allocator that only counts. api/context.hpp
// states the rules for collective calls and errors.
#pragma once

#include "api/solver.hpp"

namespace invert::api {

// What will exist at the same time, on one gauge field.
struct MemoryRequest {
  bool loads_files = false;                // the links may then need all 18 reals
  std::optional<WilsonParameters> wilson;  // empty: nothing is solved
  SolverOptions solver;
  int rhs_count = kPropagatorRhsCount;  // of a source
  int propagator_count = 0;
  Measurements measurements;  // the largest that contract() will be given
  // One further gauge field for each, made by GaugeField::smear in this order while no solver exists.
  std::vector<LinkSmearing> link_smearings;
  bool clones_gauge = false;  // one further gauge field, made by GaugeField::clone
  bool fixes_gauge = false;   // while no solver or smeared field exists
};

struct MemoryPlan {
  int batch_size = 1;
  int device_propagator_count = 0;  // the other propagators must be on the host
  double device_bytes = 0;          // per rank, also if the iterations move up to the highest precision
  double host_bytes = 0;            // in addition, if the device is a GPU
  // For MultigridOptions::batch_size. Zero, and no levels, if multigrid cannot be selected or does not fit.
  int multigrid_batch_size = 0;
  std::vector<MultigridLevel> levels;
};

// Chooses the batch sizes, unless request.solver fixes them, and then keeps as many propagators on the device as fit.
// Throws a CollectiveError with the required size if the job does not fit. Call it before any large object exists.
MemoryPlan plan_memory(const Context& context, const Decomposition& decomposition, const LatticeOptions& options,
                       const MemoryRequest& request);

}  // namespace invert::api
