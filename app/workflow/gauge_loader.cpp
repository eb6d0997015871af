#include "app/workflow/gauge_loader.hpp"

#include <ranges>
#include <span>

#include "app/workflow/saved_gauge.hpp"
#include "io/raw_file.hpp"

namespace invert {

std::string get_fingerprint(const Configuration& configuration, const api::Context& context) {
  if (configuration.path) return get_file_fingerprint(*configuration.path);
  return configuration.origin + (context.is_gpu() ? ", on a GPU" : ", on a CPU");
}

api::LoadOptions GaugeLoader::add_probe(api::LoadOptions options) {
  options.check_file = [this](const std::string& path) { probe_.check_gauge_file(path, job_.geometry); };
  return options;
}

void GaugeLoader::prefetch(std::size_t index) {
  if (const auto& path = job_.configurations[index].path) gauge_.prefetch(*path, add_probe(job_.options.load));
}

// Resumes from the latest field that an earlier run has saved, since the random numbers depend only on the sweep.
// Links in a fixed gauge would lead to another chain.
bool GaugeLoader::advance_chain(const QuenchedChain& chain, std::size_t index) {
  const int last = job_.configurations[index].sweeps;
  if (sweep_count_ > last) sweep_count_.reset();
  for (const Configuration& saved : std::span(job_.configurations).first(index + 1) | std::views::reverse) {
    if (!job_.options.save_gauge || job_.options.gauge_fixing || saved.sweeps <= sweep_count_) break;
    if (!job_.ranks.all(std::filesystem::exists(saved.get_save_path()))) continue;
    sweep_count_.reset();
    job_.ranks.run_and_propagate_errors([&] { read_saved_header(saved, job_.geometry.get_global_extent(), probe_); });
    gauge_.load(saved.get_save_path(), add_probe({}));
    sweep_count_ = saved.sweeps;
  }
  if (!sweep_count_) gauge_.set_unit();
  const ProgressCallback on_progress = job_.make_progress_callback("heatbath", 0, job_.options.kappas.empty() ? 1 : 0);
  const int first = sweep_count_.value_or(0);
  for (sweep_count_ = first; *sweep_count_ < last; ++*sweep_count_) {
    if (!on_progress(static_cast<double>(*sweep_count_ - first) / (last - first))) return false;
    gauge_.run_heatbath_sweep(chain.beta, job_.options.seed, *sweep_count_);
  }
  return true;
}

std::optional<GaugeFixingReport> GaugeLoader::fix_gauge(const GaugeFixing& fixing) {
  if (std::holds_alternative<QuenchedChain>(job_.options.origin)) unfixed_ = gauge_.clone();
  return gauge_.fix_gauge(fixing, job_.make_progress_callback("gauge fixing", 0, job_.options.kappas.empty() ? 1 : 0));
}

std::optional<LoadedGauge> GaugeLoader::load(std::size_t index) {
  const Options& options = job_.options;
  const Configuration& configuration = job_.configurations[index];
  if (unfixed_) gauge_ = *unfixed_;
  unfixed_.reset();
  if (configuration.path) return gauge_.load(*configuration.path, add_probe(options.load));
  if (const auto* chain = std::get_if<QuenchedChain>(&options.origin)) {
    if (!advance_chain(*chain, index)) return std::nullopt;
  } else if (std::holds_alternative<UnitGauge>(options.origin)) {
    gauge_.set_unit();
  } else {
    gauge_.set_random(options.seed);
  }
  const bool needs_checksum =
      options.output || options.save_gauge || std::ranges::any_of(options.sources, &Source::is_random);
  return LoadedGauge{.observables = gauge_.measure_observables(),
                     .checksum = needs_checksum ? gauge_.compute_checksum() : 0,
                     .file_fingerprint = get_fingerprint(configuration, job_.context)};
}

}  // namespace invert
