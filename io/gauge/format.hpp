// The interface of every gauge format. Opening a file reads and checks its header, and allocates nothing large. Nothing
// here communicates, so it may run during a solve. Errors throw with their cause. docs/files.md has the layouts.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "dirac/algebra/su3.hpp"
#include "io/blocks.hpp"
#include "io/raw_file.hpp"

namespace invert {

struct ExpectedChecksum {
  enum Kind {
    kXorOfTerms,
    kSumOfTerms,    // modulo 2^32
    kDecodedLinks,  // invert's own, of the links in double
  };

  Kind kind;
  std::uint64_t value;
};

struct ExpectedValue {
  double value;
  double tolerance;
};

struct GaugeHeader {
  std::string format;
  Coord extent;
  std::vector<ExpectedChecksum> checksums;
  std::optional<ExpectedValue> plaquette;
  std::optional<ExpectedValue> link_trace;
  // If set, a valid checksum takes precedence over `plaquette`, which comes from a free-text record that may be stale.
  bool is_plaquette_advisory = false;
  // In a file that invert wrote: where the links came from, and the fingerprint of that file at the time.
  std::string origin;
  std::string source_fingerprint;
};

class GaugeFile {
 public:
  virtual ~GaugeFile() = default;

  const GaugeHeader& get_header() const { return header_; }
  // Fills `links`, indexed [site of the block, x fastest][direction], with the links as stored. Returns the block's
  // term of each checksum.
  virtual std::vector<std::uint64_t> read(const Geometry& block, std::span<Link> links) const = 0;
  // Makes the library calls of read() that a corrupted file could crash, and discards the data.
  virtual void probe_read(const Geometry& /*block*/) const {}

 protected:
  GaugeHeader header_;
};

// Detects the format of `path` by content. `global` is the expected extent, if known; some files do not store theirs.
std::unique_ptr<GaugeFile> open_gauge_file(const std::string& path, const std::optional<Coord>& global);

// One for each format.
using SharedFile = std::shared_ptr<const RawFile>;
std::unique_ptr<GaugeFile> open_hdf5(const std::string& path);
std::unique_ptr<GaugeFile> open_lime(const SharedFile& file, const std::optional<Coord>& global);
std::unique_ptr<GaugeFile> open_milc(const SharedFile& file, std::endian order);
std::unique_ptr<GaugeFile> open_nersc(const SharedFile& file);
// Returns null unless `file` has a HiRep header.
std::unique_ptr<GaugeFile> open_hirep(const SharedFile& file);
// Returns null unless `file` has an openQCD or DDalphaAMG header.
std::unique_ptr<GaugeFile> open_openqcd(const SharedFile& file, const std::optional<Coord>& global);

}  // namespace invert
