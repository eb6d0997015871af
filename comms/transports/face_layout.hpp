// The layout of the faces of a channel, consecutive in a single allocation.
#pragma once

#include <vector>

#include "comms/faces.hpp"

namespace invert {

class FaceLayout {
 public:
  static constexpr std::size_t kAlignment = 256;

  explicit FaceLayout(const FaceBytes& bytes) : bytes_(bytes) {
    for (int face = 0; face < kFaces; ++face) {
      offsets_[face + 1] = offsets_[face] + (bytes[face] + kAlignment - 1) / kAlignment * kAlignment;
      if (bytes[face] > 0) faces_.push_back(face);
    }
  }

  int get_bytes(int face) const { return static_cast<int>(bytes_[face]); }
  std::size_t get_offset(int face) const { return offsets_[face]; }
  std::size_t get_total_bytes() const { return offsets_[kFaces]; }
  // The faces with a nonzero message size.
  const std::vector<int>& get_faces() const { return faces_; }

  FaceBuffers get_buffers(std::byte* base) const {
    FaceBuffers buffers{};
    for (const int face : faces_) buffers[face] = base + offsets_[face];
    return buffers;
  }

 private:
  FaceBytes bytes_;
  std::array<std::size_t, kFaces + 1> offsets_{};
  std::vector<int> faces_;
};

}  // namespace invert
