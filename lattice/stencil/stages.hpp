// The stages of a stencil schedule, which a benchmark can disable to time the others.
#pragma once

namespace invert {

// The result is valid only while pack, exchange, copies, interior and boundary are enabled.
struct StencilStages {
  bool pack = true;
  bool exchange = true;
  bool copies = true;  // between a GPU and its host
  bool interior = true;
  bool boundary = true;
  bool overlap = true;  // if false, the interior waits for the halos
  bool timers = true;

  bool can_fuse() const { return pack && exchange && interior && boundary && overlap; }
  bool operator==(const StencilStages&) const = default;
};

}  // namespace invert
