#include "api/gauge_field.hpp"

#include <fmt/format.h>
#include <omp.h>

#include "api/implementation.hpp"
#include "dirac/gauge/gauge_fixing.hpp"
#include "dirac/gauge/heatbath.hpp"
#include "dirac/gauge/link_smearing.hpp"
#include "dirac/gauge/link_validation.hpp"
#include "io/gauge/format.hpp"
#include "io/gauge/writer.hpp"

namespace invert::api {
namespace {

TimeSliceReader make_link_reader(const invert::GaugeField& field) {
  return [&field](int t) {
    const std::size_t link_count = std::size_t{kDims} * field.get_lattice().get_geometry().get_slice_volume();
    std::vector<std::complex<double>> values(link_count * Link::kSize);
    field.download_time_slice(t, {reinterpret_cast<Link*>(values.data()), link_count});
    return values;
  };
}

std::span<Link> get_host_links(const GaugeField& gauge) {
  auto& own = Access::get(gauge);
  const std::size_t link_count = std::size_t{kDims} * own.field.get_lattice().get_geometry().get_volume();
  if (!own.host_links) own.host_links = own.field.get_context().allocate(link_count * sizeof(Link), MemorySpace::kHost);
  return {get_data_as<Link>(own.host_links), link_count};
}

// A prefetch leaves half of the cores to the threads that drive the GPU.
std::future<GaugeBlock> start_reading(const GaugeField& gauge, const std::string& path, const LoadOptions& options,
                                      std::launch policy) {
  const int thread_count =
      policy == std::launch::async ? std::max(1, omp_get_max_threads() / 2) : omp_get_max_threads();
  return std::async(
      policy, [=, links = get_host_links(gauge), geometry = Access::get(gauge).field.get_lattice().get_geometry()] {
        omp_set_num_threads(thread_count);
        if (options.check_file) options.check_file(path);
        return read_gauge_block(path, geometry, links);
      });
}

}  // namespace

GaugeField::Implementation::Implementation(Lattice handle)
    : owner(std::move(handle)), field(Access::get(owner).lattice) {}

GaugeField::GaugeField(const Lattice& lattice) : implementation_(std::make_shared<Implementation>(lattice)) {}

const Lattice& GaugeField::get_lattice() const { return implementation_->owner; }
void GaugeField::set_unit() { implementation_->field.set_unit(); }
void GaugeField::set_random(std::uint64_t seed) { implementation_->field.set_random(seed); }
GaugeObservables GaugeField::measure_observables() const { return implementation_->field.measure_observables(); }

void GaugeField::set_links(std::span<const std::complex<double>> links) {
  invert::GaugeField& field = implementation_->field;
  const Geometry& geometry = field.get_lattice().get_geometry();
  const std::size_t link_count = std::size_t{kDims} * geometry.get_volume();
  require(get_lattice(), links.size() == link_count * Link::kSize,
          fmt::format("`links` must have {} elements on each rank", link_count * Link::kSize));
  const std::span matrices(reinterpret_cast<const Link*>(links.data()), link_count);
  field.get_context().get_ranks().run_and_propagate_errors([&] {
    if (const auto error = find_invalid_link(matrices, geometry)) throw std::runtime_error(*error);
  });
  check_open_boundary(has_open_boundary(matrices, geometry), geometry, field.get_context().get_ranks());
  field.upload(matrices);
}

void GaugeField::run_heatbath_sweep(double beta, std::uint64_t seed, int sweep) {
  if (!(beta >= 0 && std::isfinite(beta)))
    throw UsageError(fmt::format("`beta` is {}, but must be finite and not negative", beta));
  if (implementation_->field.get_version() == 0) throw UsageError("the links must be set before a heatbath sweep");
  if (implementation_->field.is_open()) throw UsageError("the heatbath does not support open boundaries");
  invert::run_heatbath_sweep(implementation_->field, beta, seed, sweep);
}

void GaugeField::prefetch(const std::string& path, const LoadOptions& options) {
  Implementation& own = *implementation_;
  if (own.prefetched_block.valid() || !own.field.get_context().is_gpu()) return;
  own.prefetched_path = path;
  own.prefetched_block = start_reading(*this, path, options, std::launch::async);
}

LoadedGauge GaugeField::load(const std::string& path, const LoadOptions& options) {
  Implementation& own = *implementation_;
  const Communicator& ranks = own.field.get_context().get_ranks();
  GaugeBlock block;
  ranks.run_and_propagate_errors([&] {
    if (own.prefetched_path != path) own.prefetched_block = {};  // waits for the other file
    block = (own.prefetched_block.valid() ? std::move(own.prefetched_block)
                                          : start_reading(*this, path, options, std::launch::deferred))
                .get();
  });
  LoadedGauge loaded =
      validate_gauge(block, own.field.get_lattice().get_geometry(), ranks, options.ignore_checksum, [&] {
        own.field.upload(get_host_links(*this));
        return own.field.measure_observables();
      });
  if (!own.field.get_context().is_gpu()) own.host_links.reset();  // the solver needs that memory
  return loaded;
}

void GaugeField::save(const std::string& path, const GaugeMetadata& metadata) const {
  const invert::GaugeField& field = implementation_->field;
  write_gauge(path, make_link_reader(field), metadata, field.get_lattice().get_geometry(),
              field.get_context().get_ranks());
}

std::optional<GaugeFixingReport> GaugeField::fix_gauge(const GaugeFixing& fixing,
                                                       const GaugeFixingCallback& on_progress) {
  if (implementation_->field.get_version() == 0) throw UsageError("the links must be set before the gauge is fixed");
  return invert::fix_gauge(implementation_->field, fixing, on_progress);
}

GaugeField GaugeField::clone() const {
  if (implementation_->field.get_version() == 0) throw UsageError("the links must be set before they are cloned");
  GaugeField copy(get_lattice());
  copy.implementation_->field.copy_links(implementation_->field);
  return copy;
}

GaugeField GaugeField::smear(const LinkSmearing& smearing) const {
  if (implementation_->field.get_version() == 0) throw UsageError("the links must be set before they are smeared");
  GaugeField smeared(get_lattice());
  smear_links(smeared.implementation_->field, implementation_->field, smearing);
  return smeared;
}

std::uint64_t GaugeField::compute_checksum() const {
  const invert::GaugeField& field = implementation_->field;
  return compute_gauge_checksum(make_link_reader(field), field.get_lattice().get_geometry(),
                                field.get_context().get_ranks());
}

GaugeField load_gauge(const Context& context, const std::string& path, const LatticeOptions& options) {
  try {
    Coord extent{};
    Access::get(context).ranks.run_and_propagate_errors(
        [&] { extent = open_gauge_file(path, std::nullopt)->get_header().extent; });
    GaugeField gauge(Lattice(context, extent, options));
    gauge.load(path);
    return gauge;
  } catch (const CollectiveError& error) {
    throw CollectiveError(fmt::format("cannot load {}: {}", path, error.what()));
  }
}

}  // namespace invert::api
