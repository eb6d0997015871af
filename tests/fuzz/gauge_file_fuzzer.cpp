// Feeds libFuzzer's inputs to the gauge readers. docs/architecture.md says how to run it.
#include <sys/mman.h>
#include <unistd.h>

#include "io/gauge/format.hpp"

// HDF5's own parser is left to its own fuzzers.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace invert;
  static const int descriptor = memfd_create("gauge", 0);
  if (std::string_view(reinterpret_cast<const char*>(data), size).find("\x89HDF") != std::string_view::npos) return 0;
  if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, data, size, 0) != static_cast<ssize_t>(size)) std::abort();
  try {
    const auto file = open_gauge_file("/proc/self/fd/" + std::to_string(descriptor), Coord{2, 2, 2, 2});
    const Coord& extent = file->get_header().extent;
    std::vector<Link> links(kDims * compute_volume(extent));
    if (links.size() * sizeof(Link) > 3 * size) std::abort();  // a link takes at least two rows of floats
    file->read({extent, extent, {}, 0}, links);
  } catch (const std::runtime_error&) {
    return 0;
  }
  return 0;
}
