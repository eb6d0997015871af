#include "app/options/input_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>

#include "app/options/quda_flags.hpp"
#include "app/options/values.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

constexpr std::uintmax_t kMaxInputFileBytes = std::uintmax_t{16} << 20;

std::optional<std::string> to_argument(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return fmt::format("{}", integer->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
  if (const auto* boolean = node.as_boolean()) return fmt::format("{}", boolean->get());
  if (const auto* time = node.as_time()) {
    return fmt::format("{}:{:02}:{:02}", time->get().hour, time->get().minute, time->get().second);
  }
  const toml::array* list = node.as_array();
  if (list == nullptr || !list->is_homogeneous<std::int64_t>()) return std::nullopt;
  std::string joined;  // a momentum
  for (const toml::node& item : *list) joined += fmt::format(",{}", item.as_integer()->get());
  return joined.substr(1);
}

// The length of the inner lists of a key that may have one list per multigrid level.
std::optional<std::size_t> get_level_row_size(std::string_view key) {
  if (key == "mg-block-size") return 1 + kDims;
  if (key == "mg-nvec") return 2;
  return std::nullopt;
}

toml::table parse_toml(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw UsageError(fmt::format("cannot read the input file {}: {}", path, error.message()));
  if (size > kMaxInputFileBytes)
    throw UsageError(fmt::format("{} is over the input file limit of {} MiB", path, kMaxInputFileBytes >> 20));
  try {
    return toml::parse_file(path);
  } catch (const toml::parse_error& parse_error) {
    const std::string_view description = parse_error.description();
    const char* advice = description.contains("utf-8")    ? "; save the file as UTF-8"
                         : description.contains("escape") ? "; write / between directories"
                                                          : "";
    throw UsageError(fmt::format("{}, line {}: {}{}", path, parse_error.source().begin.line, description, advice));
  }
}

}  // namespace

std::vector<InputEntry> read_input_file(const std::string& path, const std::vector<std::string>& valid_keys) {
  std::vector<InputEntry> entries;
  for (const auto& [key, node] : parse_toml(path)) {
    InputEntry entry{.key = std::string(key.str()), .line = key.source().begin.line};
    const auto make_error = [&](const std::string& what) {
      return UsageError(fmt::format("{}, line {}: {}", path, entry.line, what));
    };
    const auto add = [&](const toml::node& value) {
      if (is_path_key(entry.key) && !value.is_string() && !value.is_integer())
        throw make_error(entry.key + " must be a path in quotes; leave the key out to go without it");
      const auto argument = to_argument(value);
      if (!argument) throw make_error(entry.key + " must be a number, a string, true, false, or a list of these");
      entry.values.push_back(*argument);
    };
    const auto add_list_item = [&](const toml::node& item) {
      const toml::array* row = item.as_array();
      const std::optional<std::size_t> row_size = get_level_row_size(entry.key);
      if (row == nullptr || !row_size) return add(item);
      if (row->size() != *row_size)
        throw make_error(fmt::format("each list in {} must have {} numbers, the level first", entry.key, *row_size));
      for (const toml::node& value : *row) add(value);
    };

    if (node.is_table()) throw make_error(fmt::format("the input file has no sections such as [{}]", entry.key));
    if (is_ignored_multigrid_flag(entry.key)) {
      entries.push_back(std::move(entry));
      continue;
    }
    if (!std::ranges::contains(valid_keys, entry.key)) {
      throw make_error(
          fmt::format("unknown key '{}'; the nearest is '{}'", entry.key, find_nearest_name(entry.key, valid_keys)));
    }
    const toml::array* list = node.as_array();
    const bool is_one_momentum = entry.key == "momentum" && list != nullptr && list->is_homogeneous<std::int64_t>();
    if (list != nullptr && !is_one_momentum) {
      if (list->empty()) throw make_error(entry.key + " is an empty list");
      for (const toml::node& item : *list) add_list_item(item);
    } else {
      add(node);
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace invert
