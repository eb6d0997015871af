// The one definition of every flag, which is also that of the input file's key of the same name.
#pragma once

#include <CLI/CLI.hpp>

#include "app/options/flags.hpp"

namespace invert {

// Parsing with `app` then fills `flags`.
void define_flags(CLI::App& app, Flags& flags);

}  // namespace invert
