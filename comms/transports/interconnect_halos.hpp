// The buffers and messages of a halo exchange through an Interconnect.
#pragma once

#include "comms/transports/face_layout.hpp"
#include "comms/transports/interconnect.hpp"

namespace invert {

// The rank across each face, if that face uses the interconnect.
using FacePeers = std::array<std::optional<int>, kFaces>;

// One allocation has a send buffer and two receive slots, which alternate as in signals.hpp.
class InterconnectHalos {
 public:
  // `bytes` must be the same on all ranks. The signals are cleared on `stream`, and all ranks must have waited for that
  // before any starts an exchange.
  InterconnectHalos(Interconnect& interconnect, const FaceBytes& bytes, const FacePeers& peers, Stream& stream)
      : layout_(bytes), memory_(interconnect.allocate(get_total_bytes())) {
    stream.clear(memory_.get(), get_total_bytes());
    auto* const signals = reinterpret_cast<std::uint64_t*>(memory_.get() + 3 * layout_.get_total_bytes());
    for (int slot = 0; slot < 2; ++slot) {
      for (const int face : layout_.get_faces()) {
        const int opposite = get_opposite_face(face);
        messages_[slot].push_back({get_send_buffer()[face], get_receive_buffer(slot)[opposite],
                                   &signals[slot * kFaces + opposite], bytes[face], peers[face], peers[opposite]});
      }
    }
  }

  FaceBuffers get_send_buffer() const { return layout_.get_buffers(memory_.get()); }
  FaceBuffers get_receive_buffer(int slot) const {
    return layout_.get_buffers(memory_.get() + (1 + slot) * layout_.get_total_bytes());
  }
  std::span<const ShiftMessage> get_messages(int slot) const { return messages_[slot]; }

 private:
  std::size_t get_total_bytes() const { return 3 * layout_.get_total_bytes() + sizeof(std::uint64_t) * 2 * kFaces; }

  FaceLayout layout_;
  Buffer memory_;
  std::array<std::vector<ShiftMessage>, 2> messages_;
};

}  // namespace invert
