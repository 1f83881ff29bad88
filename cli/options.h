// The options that several subcommands share.
#pragma once

#include "benchmark/stopping_rule.h"
#include "cli/program.h"
#include "cli/validators.h"
#include "framework/support/parallel.h"
#include "report/comparison.h"
#include "report/ranking.h"
#include "validation/explainer.h"
#include "validation/selection.h"

namespace assay {

// Of validate and fuzz.
struct CheckOptions {
  Selection selection;
  RunFiles files;
  ExplainOptions explain;
  int jobs = static_cast<int>(most_threads());
};

// Of bench and tune.
struct TimingOptions {
  Selection selection{.settings = {.activity = Activity::timing}};
  RunFiles files;
  SamplingOptions sampling;
};

// Those that say how models and lines are read.
void add_reading_options(CLI::App& command, Program& program, CaseSelection& cases);
void add_selection_options(CLI::App& command, Program& program, Selection& selection);
void add_check_options(CLI::App& command, Program& program, CheckOptions& options);
void add_timing_options(CLI::App& command, Program& program, TimingOptions& options);
// --versus and --worst.
void add_ranking_options(CLI::App& command, RankingRequest& request);
void add_threshold_option(CLI::App& command, Thresholds& thresholds);

}  // namespace assay
