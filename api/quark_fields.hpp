// Sources, dilution, quark smearing and covariant shifts. Each function returns a new field, which does not depend on
// the process grid. Those that take a GaugeField are collective; api/context.hpp states the rules for that and errors.
#pragma once

#include "api/gauge_field.hpp"
#include "api/spinor_field.hpp"
#include "measure/noise.hpp"

namespace invert::api {

// A point, wall or Z2 source with twelve right-hand sides. `key` selects the Z2 noise.
SpinorField make_source(const Lattice& lattice, const Source& source, std::uint64_t key = 0);
// Noise on all sites and components. The right-hand sides are the hits from `first_hit` on.
SpinorField make_noise(const Lattice& lattice, NoiseKind kind, std::uint64_t key, int first_hit = 0, int hit_count = 1);
// The right-hand sides are `count` partitions of `noise`, which has one, from `first_partition` on.
SpinorField dilute(const SpinorField& noise, const Dilution& dilution, std::int64_t first_partition, int count);
// Throws a UsageError unless each interlace is from 1 to the extent of the lattice.
std::int64_t count_partitions(const Lattice& lattice, const Dilution& dilution);
// Zero on all time slices but the global `time`.
SpinorField select_time_slice(const SpinorField& field, int time);

// Smears the slices of the global `times`, and copies the others.
SpinorField smear_quarks(const GaugeField& gauge, const SpinorField& field, const GaussianSmearingParameters& smearing,
                         std::span<const int> times);
// U_mu(x) field(x + mu) for a `step` of 1, and U_mu(x - mu)^+ field(x - mu) for -1. A step across the boundary of the
// lattice is multiplied by `boundary_factor`.
SpinorField shift(const GaugeField& gauge, const SpinorField& field, int mu, int step, double boundary_factor);

}  // namespace invert::api
