// The flags that may accompany --self-test, and its defaults.
#pragma once

#include "app/options/flags.hpp"

namespace invert {

// Throws a UsageError for a flag that cannot affect a self-test.
void check_self_test_flags(const Flags& flags);

SelfTestOptions resolve_self_test(const Flags& flags, const Options& options);

}  // namespace invert
