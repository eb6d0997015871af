// The values of --link-smearing and --source-link-smearing.
#pragma once

#include "app/options/flags.hpp"

namespace invert {

// Both return nothing for "none", and throw a UsageError if `text` is invalid.
std::optional<LinkSmearing> parse_operator_link_smearing(const std::string& text);
std::optional<LinkSmearing> parse_source_link_smearing(const std::string& text);
// The inverse of both.
std::string format_link_smearing(const std::optional<LinkSmearing>& smearing);

// Sets both smearings of `options`, whose masses, sources and sinks must be resolved. Adds a note for an unused one.
void resolve_link_smearing(const Flags& flags, Options& options);

}  // namespace invert
