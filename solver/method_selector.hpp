// Selects the method for each mass on one gauge field, and keeps the multigrid set-up that they share.
//
// Method::kAuto compares the costs of the whole Workload (cost_model.hpp). Short trial solves on noise predict those of
// BiCGStab and CG, and the sizes that of multigrid. No clock is involved, so the same arguments give the same choice.
// Collective throughout.
#pragma once

#include <set>

#include "solver/defaults.hpp"
#include "solver/multigrid/multigrid.hpp"

namespace invert {

class MethodSelector {
 public:
  struct Callbacks {
    // Must destroy every operator of the matrix.
    std::function<void()> release_operators;
    // The batch size with which multigrid fits in memory for a source of `rhs_count`, or zero.
    std::function<int(int rhs_count)> fit_multigrid_batch;
  };

  // `matrix` must outlive the selector. Throws a UsageError if options.multigrid cannot be obeyed.
  MethodSelector(WilsonMatrix& matrix, SolverOptions options, TransportKind transport, Callbacks callbacks);

  // Prepares the matrix and any set-up for a source with `rhs_count` right-hand sides at `mass`. Returns nothing if
  // `on_progress` cancels that.
  std::optional<SolverParameters> prepare(const QuarkMass& mass, int rhs_count, const ProgressCallback& on_progress);
  // The same for a Krylov `method`, without any choice.
  SolverParameters prepare(Method method, const QuarkMass& mass, int rhs_count);
  // After a solve: a mass on which multigrid has failed stays with CG.
  void record(const SolverParameters& parameters, const SolveReport& report);

  Multigrid* get_multigrid() { return multigrid_ ? &*multigrid_ : nullptr; }
  // Of the last prepare().
  double get_setup_seconds() const { return setup_seconds_; }

 private:
  struct Prediction {
    Method method;
    double cost;  // of one right-hand side
  };

  void set_mass(const QuarkMass& mass);
  SolverParameters resolve(Method method, int batch_size) const;
  int get_multigrid_batch_size(int rhs_count);
  // Both return nothing if cancelled, and an infinite cost in place of one above `max_cost`.
  std::optional<Prediction> run_trial(Method method, double max_cost, const ProgressCallback& on_progress);
  std::optional<Prediction> predict_krylov(const QuarkMass& mass, double max_cost, const ProgressCallback& on_progress);
  std::optional<Method> select_method(const QuarkMass& mass, int rhs_count, const ProgressCallback& on_progress);
  bool set_up_multigrid(const QuarkMass& mass, int batch_size, const ProgressCallback& on_progress);
  // From the lightest quark to the heaviest.
  std::vector<QuarkMass> list_masses(const QuarkMass& mass) const;
  double get_total_rhs_count() const { return options_.workload.rhs_count.value_or(requested_rhs_count_); }

  WilsonMatrix& matrix_;
  SolverOptions options_;
  TransportKind transport_;
  Callbacks callbacks_;
  std::vector<MultigridLevel> levels_;  // empty if multigrid cannot be selected
  std::optional<int> multigrid_batch_size_;
  std::optional<Multigrid> multigrid_;
  std::map<QuarkMass, Prediction> predictions_;  // of the faster Krylov method, by mass
  std::set<QuarkMass> failed_masses_;
  double requested_rhs_count_ = 0;
  double setup_seconds_ = 0;
};

// The levels that `options` may use, for one rank's `geometry`: none for a Krylov method, or if Method::kAuto has no
// multigrid to select. Throws a UsageError if options.multigrid cannot be obeyed.
std::vector<MultigridLevel> plan_selectable_levels(const SolverOptions& options, const Geometry& geometry, bool is_gpu);

}  // namespace invert
