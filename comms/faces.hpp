// The per-face halo buffers that kernels access. Read by nvcc: C++20 only.
#pragma once

#include <array>
#include <cstddef>

#include "comms/coord.hpp"

namespace invert {

// A rank's send buffer for a face is delivered to that neighbour's receive buffer for the opposite face.
using FaceBuffers = std::array<std::byte*, kFaces>;

// The size of each message, equal on all ranks and for opposite faces. Zero: nothing is exchanged there.
using FaceBytes = std::array<std::size_t, kFaces>;

}  // namespace invert
