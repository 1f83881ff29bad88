// The reports that people read.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/findings.h"
#include "report/merge.h"

namespace assay {

struct Report {
  Merged merged;
  std::optional<Comparison> comparison;  // with a baseline
};

struct Headline {
  std::string word;  // "Passed", "Failed", "Regressed", "Incomplete", "Nothing ran" or "Measured"
  std::string counts;
  std::vector<std::string> warnings;
};

Headline headline_of(const Report& report);

// A row for each result and a column for each field.
std::string csv_report(const Results& run);
// Short enough for a comment on a pull request, however large the run.
std::string markdown_report(const Report& report);
// One page that loads nothing.
std::string html_report(const Report& report);

}  // namespace assay
