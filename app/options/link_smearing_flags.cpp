#include "app/options/link_smearing_flags.hpp"

#include "comms/text.hpp"
#include "runtime/error.hpp"

namespace invert {

std::optional<LinkSmearing> parse_operator_link_smearing(const std::string& text) {
  if (scan_exact(text, "none")) return std::nullopt;
  return parse_link_smearing(text);
}

std::optional<LinkSmearing> parse_source_link_smearing(const std::string& text) {
  std::optional<LinkSmearing> smearing = parse_operator_link_smearing(text);
  if (!smearing) return smearing;
  if (smearing->is_hypercubic())
    throw UsageError(fmt::format("'{}': the links of a source must stay in one time slice; use stout or ape", text));
  smearing->is_spatial = true;
  return smearing;
}

std::string format_link_smearing(const std::optional<LinkSmearing>& smearing) {
  return smearing ? to_string(*smearing) : "none";
}

void resolve_link_smearing(const Flags& flags, Options& options) {
  options.link_smearing = parse_operator_link_smearing(flags.link_smearing);
  options.source_link_smearing = parse_source_link_smearing(flags.source_link_smearing);
  if (options.link_smearing && options.kappas.empty())
    options.notes.emplace_back("--link-smearing has no effect without a solve; --save-gauge writes unsmeared links");
  if (options.source_link_smearing && !options.uses_gaussian_smearing())
    options.notes.emplace_back("--source-link-smearing has no effect without a solve with a gauss source or sink");
}

}  // namespace invert
