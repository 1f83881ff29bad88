#pragma once

#include <string>

#include "framework/results/results.h"

namespace assay {

// A suite for each backend. Unsupported results and known failures are skipped, never passed, and
// each gap of an incomplete run is an error.
std::string junit_report(const Results& run);

// The parts of a file that grows as a run goes on, and says that it has not ended.
std::string unfinished_junit_head();
std::string junit_test_case(const Result& result);
inline constexpr std::string_view unfinished_junit_tail = "  </testsuite>\n</testsuites>\n";

// Whether a report of ours has no gap.
bool is_junit_of_whole_run(std::string_view xml);

}  // namespace assay
