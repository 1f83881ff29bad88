#include <array>

#include "cli/options.h"
#include "framework/support/files.h"
#include "framework/support/text.h"
#include "report/escape.h"
#include "report/formats.h"
#include "report/junit.h"
#include "report/known.h"
#include "report/summary.h"

namespace assay {
namespace {

struct ReportOptions {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> baselines;
  std::string known;
  Thresholds thresholds;
  bool partial = false;
};

using Writer = std::string (*)(const Report&);

Writer writer_for(const std::string& path) {
  static constexpr std::array<std::pair<std::string_view, Writer>, 5> writers{{
      {".html", html_report},
      {".md", markdown_report},
      {".csv", [](const Report& report) { return csv_report(report.merged.run); }},
      {".xml", [](const Report& report) { return junit_report(report.merged.run); }},
      {".json", [](const Report& report) { return results_json(report.merged.run); }},
  }};
  for (const auto& [extension, writer] : writers) {
    if (lower_case(path).ends_with(extension)) return writer;
  }
  refuse("{}: the name must end in .html, .md, .csv, .xml (JUnit) or .json", path);
}

void mark_known(const std::string& path, Merged& merged) {
  const KnownFailures known(path);
  for (Result& result : merged.run.results) known.mark(result);
  for (const std::string& sentence : known.stale_entries(merged.run.results)) {
    merged.notes.push_back(sentence);
  }
}

int write_reports(ReportOptions& options, const Program& /*program*/) {
  std::vector<Writer> writers;
  for (const std::string& path : options.outputs) {
    writers.push_back(writer_for(path));
    require_writable(path);
  }

  Report report{.merged = read_merged(options.inputs)};
  if (!options.known.empty()) mark_known(options.known, report.merged);
  const Merged baseline = read_merged(options.baselines);
  if (!options.baselines.empty()) {
    report.comparison = compare_runs(baseline.run, report.merged.run, options.thresholds);
  }

  const Headline headline = headline_of(report);
  for (const std::string& warning : headline.warnings) {
    fmt::print(stderr, "warning: {}\n", one_line(warning));
  }
  fmt::print("{}: {}\n", headline.word, headline.counts);
  for (size_t i = 0; i < writers.size(); ++i) {
    replace_file(options.outputs[i], writers[i](report));
    fmt::print("Wrote {}\n", options.outputs[i]);
  }
  const bool is_whole = report.merged.bad_shards.empty() && gaps(report.merged.run).empty();
  return is_whole || options.partial ? exit_ok : exit_failure;
}

}  // namespace

void define_report(CLI::App& command, Program& program) {
  ReportOptions& options = run_with(command, program, write_reports);
  command.add_option("results", options.inputs, "Results files")->required();
  command
      .add_option("-o,--output", options.outputs,
                  "A file to write: .html, .md, .csv, .xml or .json; may be repeated")
      ->allow_extra_args(false)
      ->required();
  command
      .add_option("--baseline", options.baselines,
                  "A results file to compare with; may be repeated")
      ->allow_extra_args(false);
  add_threshold_option(command, options.thresholds);
  command.add_option("--known", options.known, "A file of accepted failures");
  command.add_flag("--partial", options.partial, "Exit 0 although the results are incomplete");
}

}  // namespace assay
