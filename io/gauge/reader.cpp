#include "io/gauge/reader.hpp"

#include "comms/text.hpp"
#include "dirac/gauge/link_validation.hpp"
#include "io/checksum.hpp"
#include "io/gauge/plain_file.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

// Describes the first mismatch, if there is one.
std::optional<std::string> find_checksum_mismatch(const GaugeBlock& block, std::uint64_t links_checksum,
                                                  const Communicator& ranks) {
  const std::vector<ExpectedChecksum>& expected = block.header.checksums;
  if (ranks.min(static_cast<double>(expected.size())) != ranks.max(static_cast<double>(expected.size()))) {
    throw CollectiveError("the file changed while it was read");
  }
  for (std::size_t i = 0; i < expected.size(); ++i) {
    std::uint64_t actual = 0;
    for (const std::uint64_t term : ranks.gather(block.checksum_terms[i]))
      actual = add_checksum_term(expected[i].kind, actual, term);
    if (expected[i].kind == ExpectedChecksum::kDecodedLinks) actual = links_checksum;
    if (ranks.all(actual == expected[i].value)) continue;
    return fmt::format("checksum mismatch: header has {:#x}, computed {:#x}", expected[i].value, actual);
  }
  return std::nullopt;
}

std::optional<std::string> find_mismatch(const std::optional<ExpectedValue>& expected, double actual,
                                         const char* name) {
  if (!expected || std::abs(actual - expected->value) <= expected->tolerance) return std::nullopt;
  return fmt::format("{} mismatch: header has {:.10g}, computed {:.10g}", name, expected->value, actual);
}

}  // namespace

GaugeBlock read_gauge_block(const std::string& path, const Geometry& geometry, std::span<Link> links) {
  const std::string fingerprint = get_file_fingerprint(path);
  const std::unique_ptr<GaugeFile> file = open_gauge_file(path, geometry.get_global_extent());
  GaugeBlock block{file->get_header(), fingerprint};
  if (block.header.extent != geometry.get_global_extent()) {
    throw std::runtime_error(fmt::format("lattice mismatch: the file has {}, expected {}",
                                         format_extent(block.header.extent),
                                         format_extent(geometry.get_global_extent())));
  }
  block.checksum_terms = file->read(geometry, links);
  std::vector<double> traces(geometry.get_local_extent()[kTime]);
  parallel_for(geometry.get_local_extent()[kTime], [&](int t) {
    const std::size_t count = links.size() / traces.size();
    double sum = 0;
    for (const Link& u : links.subspan(t * count, count)) sum += compute_real_trace(u);
    traces[t] = sum;
  });
  for (const double sum : traces) block.trace_sum += sum;
  block.held_antiperiodic_sign = remove_antiperiodic_sign(links, geometry);
  block.is_open = has_open_boundary(links, geometry);
  block.link_error = find_invalid_link(links, geometry);
  block.links_checksum = compute_block_checksum(std::as_bytes(links), geometry);
  return block;
}

Geometry select_boundary_sample(const Coord& extent) { return {extent, {2, 2, 2, 2}, {0, 0, 0, extent[kTime] - 2}, 0}; }

bool read_open_boundary(const std::string& path, const Coord& extent) {
  const Geometry sample = select_boundary_sample(extent);
  std::vector<Link> links(std::size_t{kDims} * sample.get_volume());
  const GaugeBlock block = read_gauge_block(path, sample, links);
  if (block.link_error) throw std::runtime_error(*block.link_error);
  return block.is_open;
}

LoadedGauge validate_gauge(const GaugeBlock& block, const Geometry& geometry, const Communicator& ranks,
                           bool ignores_checksum, const std::function<GaugeObservables()>& upload_and_measure) {
  LoadedGauge loaded{.format = block.header.format,
                     .checksum = xor_over_ranks(block.links_checksum, ranks),
                     .held_antiperiodic_sign = !ranks.all(!block.held_antiperiodic_sign),
                     .file_fingerprint = block.file_fingerprint};
  if (const auto mismatch = find_checksum_mismatch(block, loaded.checksum, ranks)) {
    if (!ignores_checksum) throw CollectiveError(*mismatch + "; `ignore_checksum` loads the file regardless");
    loaded.is_checksum_ignored = true;
    loaded.notes.push_back(*mismatch + "; ignored as requested");
  }
  ranks.run_and_propagate_errors([&] {
    if (block.link_error) throw std::runtime_error(*block.link_error);
    if (geometry.is_at_global_edge(get_forward_face(kTime)) &&
        block.held_antiperiodic_sign != loaded.held_antiperiodic_sign) {
      throw std::runtime_error("only some time links of the last slice have determinant -1; expected all or none");
    }
  });
  check_open_boundary(block.is_open, geometry, ranks);

  loaded.observables = upload_and_measure();
  std::array trace{block.trace_sum};
  ranks.sum(trace);
  loaded.observables.link_trace =
      trace[0] / static_cast<double>(compute_volume(geometry.get_global_extent()) * kDims * kColours);
  ranks.run_and_propagate_errors([&] {
    if (const auto mismatch = find_mismatch(block.header.plaquette, loaded.observables.plaquette, "plaquette")) {
      if (!block.header.is_plaquette_advisory || loaded.is_checksum_ignored) throw std::runtime_error(*mismatch);
      loaded.notes.push_back(*mismatch + "; the checksum is valid, so the header value is taken as stale");
    }
    if (const auto mismatch = find_mismatch(block.header.link_trace, loaded.observables.link_trace, "link trace"))
      throw std::runtime_error(*mismatch);
  });
  return loaded;
}

}  // namespace invert
