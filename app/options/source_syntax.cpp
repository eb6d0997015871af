#include "app/options/source_syntax.hpp"

#include <fmt/ranges.h>

#include <filesystem>

#include "comms/text.hpp"
#include "io/checksum.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

void check_parsed_smearing(const GaussianSmearingParameters& smearing, const std::string& text) {
  try {
    check_smearing(smearing);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("'{}': {}", text, error.what()));
  }
}

// Result files are named by this text, so it must not follow the {:#} of fmt, which differs between its versions.
std::string format_width(double width) {
  std::string text = fmt::format("{}", width);
  if (text.contains('.')) return text;
  return text.contains('e') ? text.insert(text.find('e'), ".") : text + ".0";
}

// PATH[:DATASET]
SourceSpec parse_file_source(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  SourceSpec source{{.kind = Source::kField}};
  source.path = text.substr(0, colon);
  if (colon != std::string::npos) source.dataset = text.substr(colon + 1);
  if (source.path.empty()) throw UsageError("the source file:PATH[:DATASET] has an empty PATH");
  return source;
}

std::string format_position(const SourceSpec& source) {
  if (source.draw) return *source.draw == 0 ? "random" : fmt::format("random:{}", *source.draw);
  if (source.kind == Source::kPoint || source.kind == Source::kGauss)
    return fmt::format("{}", fmt::join(source.position, ","));
  const int t = source.position[kTime];
  return source.hit == 0 ? fmt::format("{}", t) : fmt::format("{}:{}", t, source.hit);
}

}  // namespace

SourceSpec parse_source(const std::string& text) {
  constexpr std::string_view kFilePrefix = "file:";
  if (to_lower_case(text).starts_with(kFilePrefix)) return parse_file_source(text.substr(kFilePrefix.size()));
  Coord x{};
  GaussianSmearingParameters smearing;
  int t = 0;
  int n = 0;
  if (scan_exact(text, "point : %6d , %6d , %6d , %6d", x[0], x[1], x[2], x[3])) return {{Source::kPoint, x}};
  if (scan_exact(text, "wall : %6d", t)) return {{Source::kWall, {0, 0, 0, t}}};
  if (scan_exact(text, "z2 : %6d", t) || (scan_exact(text, "z2 : %6d : %6d", t, n) && n >= 0))
    return {{Source::kZ2, {0, 0, 0, t}, {}, n}};
  if (scan_exact(text, "point : random") || (scan_exact(text, "point : random : %6d", n) && n >= 0))
    return {{Source::kPoint}, n};
  if (scan_exact(text, "z2 : random") || (scan_exact(text, "z2 : random : %6d", n) && n >= 0))
    return {{Source::kZ2, {}, {}, n}, n};
  auto& [width, steps] = smearing;
  std::optional<int> draw;
  if (scan_exact(text, "gauss : random : %lf : %6d", width, steps)) {
    draw = 0;
  } else if (scan_exact(text, "gauss : random : %6d : %lf : %6d", n, width, steps) && n >= 0) {
    draw = n;
  } else if (!scan_exact(text, "gauss : %6d , %6d , %6d , %6d : %lf : %6d", x[0], x[1], x[2], x[3], width, steps)) {
    throw UsageError(
        fmt::format("'{}' is not a source; write point:X,Y,Z,T, wall:T, z2:T[:HIT] or gauss:X,Y,Z,T:WIDTH:STEPS, "
                    "point:random[:N], z2:random[:N] or gauss:random[:N]:WIDTH:STEPS, or file:PATH[:DATASET]",
                    text));
  }
  check_parsed_smearing(smearing, text);
  return {{Source::kGauss, x, smearing}, draw};
}

GaussianSmearingParameters parse_sink(const std::string& text) {
  GaussianSmearingParameters smearing;
  if (scan_exact(text, "point")) return smearing;
  if (!scan_exact(text, "gauss : %lf : %6d", smearing.width, smearing.steps)) {
    throw UsageError(fmt::format("'{}' is not a sink; write point or gauss:WIDTH:STEPS", text));
  }
  check_parsed_smearing(smearing, text);
  return smearing;
}

std::string to_string(const SourceSpec& source) {
  switch (source.kind) {
    case Source::kPoint:
      return "point:" + format_position(source);
    case Source::kWall:
      return "wall:" + format_position(source);
    case Source::kZ2:
      return "z2:" + format_position(source);
    case Source::kGauss:
      return fmt::format("gauss:{}:{}:{}", format_position(source), format_width(source.smearing.width),
                         source.smearing.steps);
    case Source::kField:
      return "file:" + source.path + (source.dataset.empty() && !source.path.contains(':') ? "" : ":" + source.dataset);
    default:
      return "noise";
  }
}

std::string to_file_name(const SourceSpec& source) {
  constexpr std::size_t kMaxStemLength = 100;
  std::string name = to_string(source);
  if (source.kind != Source::kField) {
    std::ranges::replace_if(name, [](char c) { return c == ':' || c == ','; }, '_');
    return name;
  }
  std::string stem = std::filesystem::path(source.path).stem().string().substr(0, kMaxStemLength);
  std::ranges::replace_if(stem, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  return fmt::format("file_{}_{:08x}", stem, compute_crc32(std::as_bytes(std::span(name))));
}

std::string to_string(const GaussianSmearingParameters& sink) {
  return sink.steps == 0 ? "point" : fmt::format("gauss:{}:{}", format_width(sink.width), sink.steps);
}

}  // namespace invert
