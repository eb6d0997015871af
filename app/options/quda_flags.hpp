// The flags of QUDA's invert_test that invert does not share. Each is translated, ignored with a note, or rejected.
#pragma once

#include "app/options/flags.hpp"

namespace invert {

inline const std::vector<std::string> kQudaDimFlags{"xdim", "ydim", "zdim", "tdim", "sdim"};
inline const std::vector<std::string> kQudaGridFlags{"xgridsize", "ygridsize", "zgridsize", "tgridsize"};

// The flags that take one value, which is stored in Flags::quda_values.
std::vector<std::string> list_quda_value_flags();

// Whether --`name` is one of QUDA's --mg-* flags that have no effect here. A misspelling of one that has is not.
bool is_ignored_multigrid_flag(std::string_view name);

// Moves those flags from `arguments` to flags.ignored_multigrid_names, and drops their values.
void extract_ignored_multigrid_flags(std::vector<std::string>& arguments, Flags& flags);

// Why the flag --`name` is unsupported; empty if it is not a known flag of QUDA.
std::string get_unsupported_reason(const std::string& name);

// Converts the QUDA members of `flags` into native flags and notes. Throws a UsageError.
void translate_quda_flags(Flags& flags);

}  // namespace invert
