// Owns the gauge field of a job, and loads or generates one configuration after another into it.
#pragma once

#include "app/workflow/job.hpp"

namespace invert {

// Changes if the links of `configuration` may have, so that a later run can accept a result without loading them.
std::string get_fingerprint(const Configuration& configuration, const api::Context& context);

class GaugeLoader {
 public:
  explicit GaugeLoader(Job& job) : job_(job), gauge_(job.lattice) {}

  const api::GaugeField& get_gauge() const { return gauge_; }
  // Empty if a shutdown has cancelled the heatbath. A generated field also gets a `file_fingerprint`. Collective;
  // throws a CollectiveError.
  std::optional<LoadedGauge> load(std::size_t index);
  // Fixes the gauge of the loaded configuration. Empty if a shutdown has cancelled that. Collective; throws a
  // CollectiveError.
  std::optional<GaugeFixingReport> fix_gauge(const GaugeFixing& fixing);
  // Any error is deferred until load(index).
  void prefetch(std::size_t index);

 private:
  api::LoadOptions add_probe(api::LoadOptions options);
  bool advance_chain(const QuenchedChain& chain, std::size_t index);

  Job& job_;
  Hdf5Probe probe_;  // must outlive gauge_, whose prefetch thread uses it
  api::GaugeField gauge_;
  std::optional<api::GaugeField> unfixed_;  // from which a chain continues after fix_gauge()
  std::optional<int> sweep_count_;          // of the chain in gauge_
};

}  // namespace invert
