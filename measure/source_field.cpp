#include "measure/source_field.hpp"

#include "lattice/blas.hpp"
#include "measure/gaussian_smearing.hpp"
#include "measure/noise_kernels.hpp"
#include "measure/source_kernels.hpp"

namespace invert {
namespace {

void run_slice_source(const Lattice& lattice, const FieldView& slice, const Source& source, std::uint64_t key) {
  const auto shape = source.kind == Source::kWall
                         ? SetSliceSource::kWall
                         : (source.kind == Source::kZ2 ? SetSliceSource::kZ2 : SetSliceSource::kPoint);
  lattice.get_context().run(SetSliceSource{lattice.get_geometry(), slice, shape, source.position, key, source.hit},
                            lattice.get_geometry().get_slice_volume(), kSpinColours);
}

}  // namespace

// Smearing is collective, so the ranks without the time slice of the source smear one of their own, which is not used.
SourceField::SourceField(const Source& source, const GaugeField& gauge, std::uint64_t key)
    : source_(source), key_(key) {
  if (source.kind == Source::kNoise) return;
  const Geometry& geometry = gauge.get_lattice().get_geometry();
  const FieldView slice = slice_.emplace(gauge.get_lattice(), 1)[0];
  run_slice_source(gauge.get_lattice(), slice, source, key);
  if (source.kind == Source::kGauss)
    GaussianSmearing(gauge).smear(slice, source.position[kTime] % geometry.get_local_extent()[kTime], source.smearing);
}

SourceField::SourceField(const TimeSlicePropagator& field, Source::Kind kind)
    : source_{.kind = kind, .rhs_count = field.get_rhs_count()}, field_(&field) {}

void SourceField::fill(Field& b, int first_rhs) const {
  const Geometry& geometry = b.get_descriptor().lattice->get_geometry();
  const int rhs_count = std::min(b.get_rhs_count(), source_.rhs_count - first_rhs);
  const auto fill_slice = [&](int t, const FieldView& slice) {
    b.get_context().run(TransferSlice{geometry, t, b.get_parity_views(), slice.skip_rhs(first_rhs), true},
                        geometry.get_slice_volume(), rhs_count);
  };
  if (field_ != nullptr) {
    for (int rhs = rhs_count; rhs < b.get_rhs_count(); ++rhs) b.clear(rhs);
    for (int t = 0; t < geometry.get_local_extent()[kTime]; ++t) fill_slice(t, (*field_)[t]);
    return;
  }
  const int t = source_.position[kTime] - geometry.get_origin()[kTime];
  b.clear();
  if (!slice_) {
    fill_gaussian_noise(b, key_, first_rhs, rhs_count);
  } else if (t >= 0 && t < geometry.get_local_extent()[kTime]) {
    fill_slice(t, (*slice_)[0]);
  }
}

void set_slice_source(const TimeSlicePropagator& out, const Source& source, std::uint64_t key) {
  const Geometry& geometry = out.get_lattice().get_geometry();
  const int t = source.position[kTime] - geometry.get_origin()[kTime];
  if (t >= 0 && t < geometry.get_local_extent()[kTime]) run_slice_source(out.get_lattice(), out[t], source, key);
}

void set_noise(const TimeSlicePropagator& out, NoiseKind kind, std::uint64_t key, int first_hit) {
  const Geometry& geometry = out.get_lattice().get_geometry();
  for (int t = 0; t < geometry.get_local_extent()[kTime]; ++t)
    out.get_lattice().get_context().run(FillSliceNoise{geometry, t, out[t], kind, key, first_hit},
                                        geometry.get_slice_volume(), out.get_rhs_count());
}

void set_diluted(const TimeSlicePropagator& out, const TimeSlicePropagator& noise, const Dilution& dilution,
                 std::int64_t first_partition) {
  const Geometry& geometry = out.get_lattice().get_geometry();
  for (int t = 0; t < geometry.get_local_extent()[kTime]; ++t)
    out.get_lattice().get_context().run(DiluteSlice{geometry, t, out[t], noise[t][0], dilution, first_partition},
                                        geometry.get_slice_volume(), out.get_rhs_count());
}

}  // namespace invert
