// The version and configuration of this build.
#pragma once

#include <string>

namespace invert {

// The release and, if it was built from a git checkout, the commit.
std::string get_version();
// The version with the targets and back ends, for --version.
std::string describe_build();

}  // namespace invert
