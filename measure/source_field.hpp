// Sources: as whole fields (field_algebra.hpp), and in the form from which a solver takes one batch of right-hand sides
// at a time. Noise depends only on its key, its parameters and the global site.
#pragma once

#include "dirac/gauge/gauge_field.hpp"
#include "lattice/field.hpp"
#include "measure/noise.hpp"
#include "measure/time_slice_propagator.hpp"

namespace invert {

class SourceField {
 public:
  // Collective.
  SourceField(const Source& source, const GaugeField& gauge, std::uint64_t key);
  // Refers to `field`, which holds all local time slices. A solve reports the pion of a kField, but not of kNoise.
  explicit SourceField(const TimeSlicePropagator& field, Source::Kind kind = Source::kNoise);

  const Source& get_source() const { return source_; }
  // Sets `b` to the right-hand sides from `first_rhs` on. Those past the last become zero.
  void fill(Field& b, int first_rhs) const;

 private:
  Source source_;
  std::uint64_t key_ = 0;
  std::optional<TimeSlicePropagator> slice_;
  const TimeSlicePropagator* field_ = nullptr;
};

// These three are local, and write to an `out` that is zero before.
// A source on one time slice, without its smearing.
void set_slice_source(const TimeSlicePropagator& out, const Source& source, std::uint64_t key);
// Right-hand side `rhs` is hit first_hit + rhs.
void set_noise(const TimeSlicePropagator& out, NoiseKind kind, std::uint64_t key, int first_hit);
// Right-hand side `rhs` is partition first_partition + rhs of `noise`, which has one right-hand side.
void set_diluted(const TimeSlicePropagator& out, const TimeSlicePropagator& noise, const Dilution& dilution,
                 std::int64_t first_partition);

}  // namespace invert
