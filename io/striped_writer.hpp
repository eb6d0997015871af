// Collective writes to one file, with a single writer for each page.
//
// NFS clients write back whole pages, so two hosts that write parts of one page can overwrite each other. The file is
// therefore divided into aligned stripes of kStripeBytes. Stripe s belongs to rank s mod size, which receives and
// writes all data for it.
#pragma once

#include <cstdint>
#include <span>

#include "comms/communicator.hpp"
#include "io/raw_file.hpp"

namespace invert {

constexpr std::uint64_t kStripeBytes = std::uint64_t{1} << 20;

struct FileSegment {
  std::uint64_t offset;
  std::span<const std::byte> bytes;  // offset and size are multiples of 8
};

// Writes the `segments` of all ranks, which must not overlap. Collective; throws a CollectiveError.
void write_striped(const RawFile& file, std::span<const FileSegment> segments, const Communicator& ranks);

}  // namespace invert
