#include "dirac/gauge/link_smearing_parameters.hpp"

#include "comms/text.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

constexpr int kMaxLinkSmearingSteps = 10000;

struct LinkSmearingSyntax {
  const char* name;
  std::array<const char*, 3> weight_names;
  double max_weight;
};

// Indexed by LinkSmearing::Kind.
constexpr std::array<LinkSmearingSyntax, 4> kLinkSmearingSyntaxes{
    {{"stout", {"RHO"}, 1}, {"ape", {"FACTOR"}, 1e6}, {"hyp", {"A1", "A2", "A3"}, 1}, {"hex", {"A1", "A2", "A3"}, 1}}};

int get_weight_count(const LinkSmearing& smearing) { return smearing.is_hypercubic() ? 3 : 1; }

// Whether `text` specifies a smearing of smearing.kind and smearing.is_spatial. Sets the other members.
bool scan_link_smearing(const std::string& text, LinkSmearing& smearing) {
  const std::string name = kLinkSmearingSyntaxes.at(smearing.kind).name;
  const std::string suffix = smearing.is_spatial ? " : %9d : spatial" : " : %9d";
  auto& [first, second, third] = smearing.weights;
  return smearing.is_hypercubic()
             ? scan_exact(text, name + " : %lf : %lf : %lf" + suffix, first, second, third, smearing.step_count)
             : scan_exact(text, name + " : %lf" + suffix, first, smearing.step_count);
}

}  // namespace

void check_link_smearing(const LinkSmearing& smearing) {
  const auto require = [&](bool condition, const std::string& reason) {
    if (!condition) throw UsageError(fmt::format("'{}': {}", to_string(smearing), reason));
  };
  const LinkSmearingSyntax& syntax = kLinkSmearingSyntaxes.at(smearing.kind);
  for (int i = 0; i < get_weight_count(smearing); ++i) {
    const double weight = smearing.weights[i];
    require(weight >= 0 && weight <= syntax.max_weight,
            fmt::format("{} is {}, but must be from 0 to {}", syntax.weight_names[i], weight, syntax.max_weight));
  }
  require(smearing.step_count >= 1 && smearing.step_count <= kMaxLinkSmearingSteps,
          fmt::format("STEPS is {}, but must be from 1 to {}", smearing.step_count, kMaxLinkSmearingSteps));
  require(!smearing.is_spatial || !smearing.is_hypercubic(),
          "only stout and ape can be spatial, since hyp and hex need all four directions");
}

LinkSmearing parse_link_smearing(const std::string& text) {
  for (const auto kind : {LinkSmearing::kStout, LinkSmearing::kApe, LinkSmearing::kHyp, LinkSmearing::kHex}) {
    for (const bool is_spatial : {false, true}) {
      LinkSmearing smearing{.kind = kind, .is_spatial = is_spatial};
      if (!scan_link_smearing(text, smearing)) continue;
      check_link_smearing(smearing);
      return smearing;
    }
  }
  throw UsageError(
      fmt::format("'{}' is not a link smearing; write stout:RHO:STEPS[:spatial], ape:FACTOR:STEPS[:spatial], "
                  "hyp:A1:A2:A3:STEPS or hex:A1:A2:A3:STEPS",
                  text));
}

std::string to_string(const LinkSmearing& smearing) {
  std::string text = kLinkSmearingSyntaxes.at(smearing.kind).name;
  for (int i = 0; i < get_weight_count(smearing); ++i) text += fmt::format(":{}", smearing.weights[i]);
  return fmt::format("{}:{}{}", text, smearing.step_count, smearing.is_spatial ? ":spatial" : "");
}

}  // namespace invert
