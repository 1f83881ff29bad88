#include "cli/options.h"
#include "framework/support/text.h"
#include "report/escape.h"
#include "report/findings_text.h"

namespace assay {
namespace {

struct CompareOptions {
  std::string before;
  std::string after;
  Thresholds thresholds;
  bool all = false;
};

int compare(CompareOptions& options, const Program& /*program*/) {
  const Results before = read_results(options.before);
  const Results after = read_results(options.after);
  if (before.results.empty()) refuse("{}: it holds no results to compare with", options.before);

  const Comparison comparison = compare_runs(before, after, options.thresholds);
  for (const std::string& warning : comparison.warnings) {
    fmt::print(stderr, "warning: {}\n", one_line(warning));
  }
  print_findings(comparison, options.all);
  if (const std::string cause = comparison.why_not_judged(); !cause.empty()) {
    refuse("{}", one_line(cause));
  }
  fmt::print("{}: {} ({} results in both runs)\n", comparison.regressed() ? "REGRESSED" : "OK",
             comparison.text(), comparison.matched);
  return comparison.regressed() ? exit_failure : exit_ok;
}

}  // namespace

void define_compare(CLI::App& command, Program& program) {
  CompareOptions& options = run_with(command, program, compare);
  command.add_option("old", options.before, "The baseline")->required();
  command.add_option("new", options.after, "The run to judge")->required();
  add_threshold_option(command, options.thresholds);
  command.add_flag("--all", options.all, "List every comparison");
}

}  // namespace assay
