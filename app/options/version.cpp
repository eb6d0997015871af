#include "app/options/version.hpp"

#include "build_info.hpp"

namespace invert {

std::string get_version() { return std::string(INVERT_VERSION) + INVERT_COMMIT; }

std::string describe_build() {
  return "invert " + get_version() + "\ntargets: " INVERT_TARGETS "\nback ends: " INVERT_BACK_ENDS;
}

}  // namespace invert
