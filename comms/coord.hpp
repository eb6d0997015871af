// Coordinates and extents in the order x y z t, and the eight faces of a block. Read by nvcc: C++20 only.
#pragma once

#include <array>
#include <cstdint>

namespace invert {

constexpr int kDims = 4;
constexpr int kTime = 3;
constexpr int kFaces = 2 * kDims;

using Coord = std::array<int, kDims>;

// Face 2 mu is the forward face in direction mu, and face 2 mu + 1 the backward face.
constexpr int get_forward_face(int mu) { return 2 * mu; }
constexpr int get_backward_face(int mu) { return 2 * mu + 1; }
constexpr int get_face_dimension(int face) { return face / 2; }
constexpr int get_face_sign(int face) { return face % 2 == 0 ? 1 : -1; }
constexpr int get_opposite_face(int face) { return face ^ 1; }

constexpr std::int64_t compute_volume(const Coord& extent) {
  return std::int64_t{extent[0]} * extent[1] * extent[2] * extent[3];
}

// x runs fastest.
constexpr std::int64_t to_lexicographic(const Coord& x, const Coord& extent) {
  return x[0] + extent[0] * (x[1] + extent[1] * (x[2] + extent[2] * std::int64_t{x[3]}));
}

template <class Index>
constexpr Coord from_lexicographic(Index index, const Coord& extent) {
  Coord x{};
  for (int mu = 0; mu < kDims; ++mu) {
    x[mu] = static_cast<int>(index % extent[mu]);
    index /= extent[mu];
  }
  return x;
}

constexpr Coord shift_coordinate(Coord x, int face) {
  x[get_face_dimension(face)] += get_face_sign(face);
  return x;
}

}  // namespace invert
