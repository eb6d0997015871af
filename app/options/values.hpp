// Parses and formats single values of the command line and the input file.
#pragma once

#include <string>

#include "measure/results.hpp"

namespace invert {

// These throw a UsageError.
Momentum parse_momentum(const std::string& text);
// H:MM:SS or D-H:MM:SS, in seconds.
double parse_duration(const std::string& text);

std::string format_duration(double seconds);

// The first pair of lines in which two texts differ.
std::optional<std::pair<std::string, std::string>> find_first_difference(const std::string& a, const std::string& b);

// The number of characters to insert, delete or replace.
std::size_t compute_edit_distance(std::string_view a, std::string_view b);

// The element of `names` that `argument` is most likely a misspelling of.
const std::string& find_nearest_name(std::string_view argument, const std::vector<std::string>& names);

}  // namespace invert
