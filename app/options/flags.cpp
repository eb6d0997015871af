#include "app/options/flags.hpp"

#include <fmt/ranges.h>
#include <strings.h>

#include <set>

#include "app/options/flag_table.hpp"
#include "app/options/input_file.hpp"
#include "app/options/paths.hpp"
#include "app/options/quda_flags.hpp"
#include "app/options/values.hpp"
#include "app/options/version.hpp"
#include "runtime/error.hpp"

namespace invert {
namespace {

constexpr const char* kDescription =
    R"(Solves the Wilson(-clover) Dirac equation, with any twisted mass, on GPUs or CPUs, alone or under mpirun.

Usage: invert [flags] [input.toml]
Every flag is also a key of the input file. A flag replaces the file's value.
Flags of QUDA's invert_test are accepted, or rejected with the reason.)";

constexpr const char* kExamples = R"(Examples:
  A pion on a quenched field, generated in the same run:
    invert --lattice 8 8 8 16 --beta 6.0 --kappa 0.15
  Clover quarks on a stored field, on four ranks:
    mpirun -n 4 invert --load-gauge cfg.h5 --mass 0.1 0.2 --clover-csw 1.17 --report r.json
  Light quarks by multigrid, with one set-up for both sources:
    invert --load-gauge cfg.h5 --kappa 0.1566 --inv-type mg --source point:0,0,0,0 point:8,8,8,16
  Correlators for an ensemble, in as many jobs as it takes:
    invert --load-gauge 'cfg.{}' --first 100 --last 5000 --step 10 --kappa 0.15 --output out --time-limit 23:30:00
  Ten fields of a Markov chain, saved and not solved on:
    invert --lattice 16 16 16 32 --beta 6.0 --configs 10 --skip 50 --save-gauge 'b6.0_{}.h5'
  The first job on a new cluster, which checks and times every back end:
    mpirun -n 16 invert --self-test
  Time per iteration with halo exchange in all directions:
    invert --dim 16 16 16 16 --partition 15 --comm p2p --nsrc 1 --benchmark 500

Exit codes: 0 all done and converged; 1 something failed; 2 bad flags or input file;
3 stopped with tasks left, so submit the same command again.)";

std::string describe_unknown_argument(const std::string& argument, const std::vector<std::string>& names) {
  if (!argument.starts_with("--")) return fmt::format("'{}' belongs to no flag (see --help)", argument);
  const std::string name = argument.substr(2, argument.find('=') - 2);
  const std::string reason = get_unsupported_reason(name);
  return reason.empty() ? fmt::format("unknown flag --{}; the nearest is --{}", name, find_nearest_name(name, names))
                        : fmt::format("QUDA's --{} is not supported: {}", name, reason);
}

std::vector<std::string> list_key_names(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_configurable()) names.push_back(option->get_lnames().front());
  }
  return names;
}

std::set<std::string> find_given_keys(const CLI::App& app) {
  std::set<std::string> keys;
  for (const std::string& name : list_key_names(app)) {
    if (app.count("--" + name) > 0) keys.insert(name);
  }
  return keys;
}

// The keys of the input file that the command line overrides: those it gives, and their alternatives.
std::set<std::string> find_overridden_keys(const CLI::App& app, const Flags& given) {
  std::set<std::string> keys = find_given_keys(app);
  if (!given.mass.empty() || !given.kappa.empty()) keys.insert({"mass", "kappa"});
  // A flag for one extent does not override the keys of the other three.
  const auto replace_extents = [&](const std::vector<std::string>& whole, const std::vector<std::string>& single) {
    const auto is_given = [&](const std::string& name) { return keys.contains(name); };
    const bool any_single = std::ranges::any_of(single, is_given);
    const bool any_whole = std::ranges::any_of(whole, is_given);
    if (any_single || any_whole) keys.insert(whole.begin(), whole.end());
    if (any_whole) keys.insert(single.begin(), single.end());
  };
  replace_extents({"dim", "lattice"}, kQudaDimFlags);
  replace_extents({"gridsize"}, kQudaGridFlags);
  if (given.method && given.method != Method::kGcr) keys.insert("inv-multigrid");
  if (given.uses_multigrid == true) keys.insert("inv-type");
  if (!given.source.empty() || given.nsrc) keys.insert({"source", "nsrc"});
  if (!given.load_gauge.empty() || given.unit_gauge || given.beta) {
    keys.insert({"load-gauge", "first", "last", "step", "unit-gauge", "beta"});
  }
  if (!given.load_gauge.empty() || given.unit_gauge) keys.insert({"sweeps", "configs", "skip"});
  return keys;
}

// CLI11 would read "[a]" as a list and "{}" as an empty one.
std::string escape_path(const std::string& path) { return path.starts_with('[') || path == "{}" ? "./" + path : path; }

// Rewrites the values that CLI11 would misread: those paths, and "-.2", which it takes for a flag.
void escape_values(std::vector<std::string>& arguments) {
  bool takes_paths = false;
  for (std::string& argument : arguments) {
    if (argument.starts_with("--")) {
      const std::size_t equals = argument.find('=');
      takes_paths = is_path_key(argument.substr(2, equals - 2));
      if (takes_paths && equals != std::string::npos)
        argument.replace(equals + 1, std::string::npos, escape_path(argument.substr(equals + 1)));
    } else if (takes_paths) {
      argument = escape_path(argument);
    } else if (argument.starts_with("-.")) {
      argument.insert(1, "0");
    }
  }
}

void apply_input_file(CLI::App& app, Flags& flags, const std::string& path) {
  const std::set<std::string> overridden = find_overridden_keys(app, flags);
  const std::filesystem::path directory = std::filesystem::path(path).parent_path();
  for (InputEntry& entry : read_input_file(path, list_key_names(app))) {
    if (overridden.contains(entry.key)) continue;
    if (is_ignored_multigrid_flag(entry.key)) {
      flags.ignored_multigrid_names.insert(entry.key);
      continue;
    }
    const std::string line = fmt::format("{}, line {}: ", path, entry.line);
    if (entry.key == "source") flags.options.source_location = line;
    try {
      if (entry.key == "load-gauge") entry.values = expand_globs(directory, entry.values);
      if (is_path_key(entry.key)) {
        for (std::string& value : entry.values)
          value = escape_path(entry.key == "load-gauge" || value.empty() ? value : (directory / value).string());
      }
      CLI::Option* option = app.get_option("--" + entry.key);
      option->add_result(entry.values);
      option->run_callback();
    } catch (const std::runtime_error& error) {
      throw UsageError(line + error.what());
    }
  }
}

// --device and --gdr may differ between ranks.
std::string format_shared_settings(const CLI::App& app) {
  std::string text;
  for (const std::string& name : list_key_names(app)) {
    const std::vector<std::string>& arguments = app.get_option("--" + name)->results();
    if (name != "device" && name != "gdr")
      text += fmt::format("--{} {:?}\n", name, fmt::format("{}", fmt::join(arguments, " ")));
  }
  return text;
}

// An argument that ends in .toml is the input file at any position, so that no list of values consumes it.
std::optional<std::string> extract_input_file(std::vector<std::string>& arguments) {
  const auto is_input_file = [](const std::string& argument) {
    return strcasecmp(std::filesystem::path(argument).extension().c_str(), ".toml") == 0;
  };
  std::vector<std::string> files;
  std::ranges::copy_if(arguments, std::back_inserter(files), is_input_file);
  std::erase_if(arguments, is_input_file);
  if (files.size() > 1) throw UsageError(fmt::format("there can be only one input file: {}", fmt::join(files, ", ")));
  return files.empty() ? std::nullopt : std::optional(files.front());
}

}  // namespace

std::variant<Flags, HelpText> read_flags(std::vector<std::string> arguments) {
  Flags flags;
  CLI::App app(kDescription);
  app.set_version_flag("--version", describe_build());
  define_flags(app, flags);

  flags.options.input_file = extract_input_file(arguments);
  extract_ignored_multigrid_flags(arguments, flags);
  escape_values(arguments);
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    const CLI::Formatter formatter;
    return HelpText{
        fmt::format("{}\n{}\n{}", kDescription, formatter.make_groups(&app, CLI::AppFormatMode::Normal), kExamples)};
  } catch (const CLI::CallForVersion& version) {
    return HelpText{version.what()};
  } catch (const CLI::ExtrasError&) {
    throw UsageError(describe_unknown_argument(app.remaining().front(), list_key_names(app)));
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{} (see --help)", error.what()));
  }
  flags.load_gauge = expand_globs({}, flags.load_gauge);
  if (flags.options.input_file) apply_input_file(app, flags, *flags.options.input_file);
  flags.given_names = find_given_keys(app);
  flags.options.shared_settings = format_shared_settings(app);
  return flags;
}

}  // namespace invert
