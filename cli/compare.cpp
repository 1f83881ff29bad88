#include <algorithm>
#include <memory>

#include "cli/commands.h"
#include "cli/threshold.h"
#include "report/escape.h"
#include "report/findings_text.h"
#include "report/summary.h"

namespace assay {
namespace {

struct CompareOptions {
  std::string before;
  std::string after;
  ThresholdOption threshold;
  bool all = false;
};

int compare(const CompareOptions& options) {
  const Thresholds thresholds = options.threshold.value();
  const Results before = read_results(options.before);
  const Results after = read_results(options.after);
  if (before.results.empty()) refuse("{}: it holds no results to compare with", options.before);

  const Comparison comparison = compare_runs(before, after, thresholds);
  for (const std::string& warning : comparison.warnings) {
    fmt::print(stderr, "warning: {}\n", one_line(warning));
  }
  print_findings(comparison, options.all);
  if (!comparison.regressed()) {
    // A gate that looked at nothing must not pass.
    const bool measured = std::any_of(comparison.findings.begin(), comparison.findings.end(),
                                      [](const Finding& finding) { return finding.ratio > 0; });
    if (comparison.matched == 0) refuse("the two files have no result in common");
    if (comparison.refused > 0 && !measured) refuse("emulated times cannot be compared");
  }
  fmt::print("{}: {} ({} results in both runs)\n", comparison.regressed() ? "REGRESSED" : "OK",
             comparison.text(), comparison.matched);
  return comparison.regressed() ? exit_failure : exit_ok;
}

}  // namespace

Command compare_command() {
  const auto options = std::make_shared<CompareOptions>();
  return {
      .name = "compare",
      .summary = "Compare two results files, and fail on a regression",
      .options =
          {{.name = "old", .value = &options->before, .help = "The baseline", .required = true},
           {.name = "new", .value = &options->after, .help = "The run to judge", .required = true},
           options->threshold.option(),
           {"--all", &options->all, "List every comparison"}},
      .run = [options](const Program&) { return compare(*options); }};
}

}  // namespace assay
