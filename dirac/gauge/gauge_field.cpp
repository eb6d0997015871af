#include "dirac/gauge/gauge_field.hpp"

namespace invert {
namespace {

std::size_t get_gauge_storage_bytes(const Geometry& geometry) {
  return compute_volume(geometry.get_padded_extent()) * kDims * sizeof(Link);
}

}  // namespace

GaugeField::GaugeField(Lattice& lattice)
    : lattice_(lattice),
      storage_(get_context().allocate_zeroed(get_gauge_storage_bytes(lattice.get_geometry()))),
      view_{lattice.get_geometry(), get_data_as<Link>(storage_)} {
  for (int nu = 0; nu < kDims; ++nu) {
    if (!view_.geometry.is_partitioned(nu)) continue;
    FaceBytes bytes{};
    bytes[get_forward_face(nu)] = bytes[get_backward_face(nu)] =
        TransferGaugeFaces{view_, nu}.get_face_site_count() * sizeof(Link);
    schedules_[nu].emplace(get_context(), bytes, 1);
  }
}

void GaugeField::exchange_halos(int mu) {
  ++version_;
  observables_.reset();
  for (int nu = 0; std::optional<StencilSchedule>& schedule : schedules_) {
    const TransferGaugeFaces kernel{view_, nu++, mu};
    const int site_count = 2 * kernel.get_face_site_count();
    if (schedule) schedule->run(kernel, kernel, {.pack_site_count = site_count, .boundary = {site_count}});
  }
}

void GaugeField::fill(bool is_random, std::uint64_t seed) {
  get_context().run(FillGauge{view_, is_random, seed}, view_.geometry.get_volume(), kDims);
  for (int mu = 0; mu < kDims; ++mu) exchange_halos(mu);
}

void GaugeField::copy_links(const GaugeField& other) {
  get_context().copy(storage_.get(), other.storage_.get(), get_gauge_storage_bytes(view_.geometry));
  ++version_;
  observables_ = other.observables_;
}

// The links pass through the device one time slice at a time, so it needs no memory for a second field.
void GaugeField::upload(std::span<const Link> links) {
  Context& context = get_context();
  const std::size_t link_count = std::size_t{kDims} * view_.geometry.get_slice_volume();
  const Buffer staging = context.allocate(link_count * sizeof(Link));
  for (int t = 0; t < view_.geometry.get_local_extent()[kTime]; ++t) {
    context.copy(staging.get(), &links[t * link_count], link_count * sizeof(Link));
    context.run(TransferLinks{view_, t, get_data_as<Link>(staging), true}, view_.geometry.get_slice_volume(), kDims);
  }
  context.synchronize();
  for (int mu = 0; mu < kDims; ++mu) exchange_halos(mu);
}

void GaugeField::download_time_slice(int t, std::span<Link> links) const {
  Context& context = get_context();
  const Buffer staging = context.allocate(links.size_bytes());
  context.run(TransferLinks{view_, t, get_data_as<Link>(staging), false}, view_.geometry.get_slice_volume(), kDims);
  context.copy_sync(links.data(), staging.get(), links.size_bytes());
}

bool GaugeField::is_open() const {
  const Geometry& geometry = view_.geometry;
  const Coord last_slice{0, 0, 0, geometry.get_local_extent()[kTime] - 1};
  Link link = Link::identity();
  if (version_ > 0 && !get_context().is_estimating())
    get_context().copy_sync(&link, view_.links + geometry.get_padded_index(last_slice) * kDims + kTime, sizeof link);
  return !get_context().get_ranks().all(norm2(link) != 0);
}

GaugeObservables GaugeField::measure_observables() const {
  if (observables_) return *observables_;
  constexpr int kPlaneCount = 6;
  Reduction sums(get_context(), view_.geometry.get_volume(), 1, 3);
  sums.add(MeasureGauge{view_}, view_.geometry.get_volume());
  const std::vector<double> totals = sums.read_global_totals();
  const auto trace_count = static_cast<double>(kColours * compute_volume(view_.geometry.get_global_extent()));
  return observables_.emplace(totals[0] / (kPlaneCount * trace_count), totals[1] / (kDims * trace_count),
                              totals[2] == 0, is_open());
}

}  // namespace invert
