// The built-in sources and sinks. docs/conventions.md defines them. Read by nvcc: C++20 only.
#pragma once

#include "comms/coord.hpp"

namespace invert {

// (1 + width^2 / (4 steps) Laplacian)^steps, with the covariant spatial Laplacian. Zero steps leave a point.
struct GaussianSmearingParameters {
  double width = 0;
  int steps = 0;

  bool operator==(const GaussianSmearingParameters&) const = default;
};

// The right-hand sides of a propagator, numbered 3 spin + colour.
constexpr int kPropagatorRhsCount = 12;

// All kinds but kNoise have kPropagatorRhsCount right-hand sides. The first four lie on one time slice. A kField has
// values of the user's on any slices, and its position is the origin.
struct Source {
  enum Kind { kPoint, kWall, kZ2, kGauss, kNoise, kField };

  Kind kind = kPoint;
  Coord position{};  // global
  GaussianSmearingParameters smearing;
  int hit = 0;  // distinguishes the Z2 sources of one slice
  int rhs_count = kPropagatorRhsCount;

  static Source make_noise(int count) { return {.kind = kNoise, .rhs_count = count}; }
  bool is_random() const { return kind == kZ2 || kind == kNoise; }
};

// Throws a UsageError unless the width and the steps are in range and the smearing is stable.
void check_smearing(const GaussianSmearingParameters& smearing);
// Throws a UsageError if `position` is outside `lattice`, or the smearing of a kGauss source is invalid.
void check_source(const Source& source, const Coord& lattice);

}  // namespace invert
