#include <fmt/core.h>

#include <algorithm>

#include "framework/results/accuracy.h"
#include "report/formats.h"
#include "report/summary.h"

namespace assay {
namespace {

// A measurement fails nothing, so these could otherwise be overlooked.
std::vector<std::string> likely_faults(const Results& run) {
  std::vector<std::string> sentences;
  for (const Result& result : run.results) {
    if (!result.accuracy || result.accuracy->faults.empty()) continue;
    sentences.push_back(fmt::format("{} has a likely fault in {}: {}", kernel_heading(result),
                                    result.accuracy->function, result.accuracy->faults.front()));
  }
  return sentences;
}

}  // namespace

Headline headline_of(const Report& report) {
  const Results& run = report.merged.run;
  const Standing standing = standing_of(run);
  const std::string not_judged = report.comparison ? report.comparison->why_not_judged() : "";
  Headline headline{"Passed", tally(run.results).text(), report.merged.bad_shards};
  if (standing == Standing::failed) {
    headline.word = "Failed";
  } else if (report.comparison && report.comparison->regressed()) {
    headline.word = "Regressed";
  } else if (standing == Standing::incomplete || !not_judged.empty()) {
    headline.word = "Incomplete";
  } else if (standing == Standing::nothing_ran) {
    headline.word = "Nothing ran";
  } else if (const Tally counts = tally(run.results); counts.passed == 0 && counts.measured > 0) {
    headline.word = "Measured";
  }

  const auto append = [&](const std::vector<std::string>& more) {
    for (const std::string& sentence : more) {
      const bool is_new = std::ranges::count(headline.warnings, sentence) == 0;
      if (is_new) headline.warnings.push_back(sentence);
    }
  };
  append(gaps(run));
  append(likely_faults(run));
  if (!not_judged.empty()) append({"against the baseline, " + not_judged});
  append(report.merged.notes);
  if (report.comparison) append(report.comparison->warnings);
  return headline;
}

}  // namespace assay
