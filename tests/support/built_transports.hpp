// The optional transports of this build.
#pragma once

#include <string_view>

namespace invert::test {

// `comm` is a value of --comm.
constexpr bool is_transport_built(std::string_view comm) {
  if (comm == "qmp") return INVERT_HAS_QMP != 0;
  if (comm == "nccl") return INVERT_HAS_NCCL != 0;
  return comm != "nvshmem" || INVERT_HAS_NVSHMEM != 0;
}

}  // namespace invert::test
