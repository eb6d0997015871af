// The kinds of link smearing, and the text that specifies one. docs/conventions.md defines them.
#pragma once

#include <array>
#include <string>

namespace invert {

struct LinkSmearing {
  enum Kind { kStout, kApe, kHyp, kHex };

  Kind kind = kStout;
  // Stout has one, rho, and APE one, the factor of the link. HYP and HEX have three, the outermost level first.
  std::array<double, 3> weights{};
  int step_count = 1;
  bool is_spatial = false;  // for stout and APE: time links are neither smeared nor part of a staple

  bool is_hypercubic() const { return kind == kHyp || kind == kHex; }
  bool operator==(const LinkSmearing&) const = default;
};

// Throws a UsageError that names the parameter that is out of range.
void check_link_smearing(const LinkSmearing& smearing);

// Parses stout:RHO:STEPS[:spatial], ape:FACTOR:STEPS[:spatial], hyp:A1:A2:A3:STEPS or hex:A1:A2:A3:STEPS. Throws a
// UsageError if `text` is malformed or a parameter is out of range.
LinkSmearing parse_link_smearing(const std::string& text);
// The same syntax, with each number in its shortest exact form. Result directories are identified by this text.
std::string to_string(const LinkSmearing& smearing);

}  // namespace invert
