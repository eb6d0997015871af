// The JSON report. docs/results.md lists its fields.
#pragma once

#include "app/report/results.hpp"
#include "app/report/self_test_results.hpp"

namespace invert {

std::string format_json_report(const RunResult& run);
std::string format_json_report(const SelfTestResult& result);

}  // namespace invert
