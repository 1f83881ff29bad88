#include <array>
#include <memory>

#include "cli/commands.h"
#include "cli/threshold.h"
#include "framework/support/files.h"
#include "report/escape.h"
#include "report/formats.h"
#include "report/junit.h"
#include "report/known.h"

namespace assay {
namespace {

struct ReportOptions {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> baselines;
  std::string known;
  ThresholdOption threshold;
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

Merged read_merged(const std::vector<std::string>& paths) {
  std::vector<ResultsFile> files;
  for (const std::string& path : paths) files.push_back({path, read_results(path)});
  return merge(std::move(files));
}

void mark_known(const std::string& path, Merged& merged) {
  const KnownFailures known(path);
  for (Result& result : merged.run.results) known.mark(result);
  for (const std::string& sentence : known.now_passing(merged.run.results)) {
    merged.notes.push_back(sentence);
  }
}

int write_reports(const ReportOptions& options) {
  const Thresholds thresholds = options.threshold.value();
  std::vector<Writer> writers;
  for (const std::string& path : options.outputs) {
    writers.push_back(writer_for(path));
    require_writable(path);
  }

  Report report{.merged = read_merged(options.inputs)};
  if (!options.known.empty()) mark_known(options.known, report.merged);
  const Merged baseline = read_merged(options.baselines);
  if (!options.baselines.empty()) {
    report.comparison = compare_runs(baseline.run, report.merged.run, thresholds);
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
  return report.merged.bad_shards.empty() || options.partial ? exit_ok : exit_failure;
}

}  // namespace

Command report_command() {
  const auto options = std::make_shared<ReportOptions>();
  return {
      .name = "report",
      .summary = "Merge results files into a page, a summary, CSV, JUnit or one results file",
      .options = {{.name = "results",
                   .value = &options->inputs,
                   .help = "Results files",
                   .required = true},
                  {.name = "-o,--output",
                   .value = &options->outputs,
                   .help = "A file to write: .html, .md, .csv, .xml or .json; repeats",
                   .required = true},
                  {"--baseline", &options->baselines, "A results file to compare with; repeats"},
                  options->threshold.option(),
                  {"--known", &options->known, "A file of accepted failures"},
                  {"--partial", &options->partial,
                   "Exit 0 although a shard is missing or repeated"}},
      .run = [options](const Program&) { return write_reports(*options); }};
}

}  // namespace assay
